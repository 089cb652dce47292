// Requests to `sav view`. Addresses are relative, so each carries the token.

export async function ask(path, method = "GET", body = undefined) {
  let response;
  try {
    const headers = body ? { "Content-Type": "application/json" } : {};
    response = await fetch(`api/${path}`, { method, headers, body: body && JSON.stringify(body) });
  } catch {
    throw new Error("sav view has stopped. Start it again, and open the address that it prints.");
  }
  if (!response.ok) {
    const said = await response.json().catch(() => ({}));
    throw new Error(said.error ?? `The server answered ${response.status} ${response.statusText}.`);
  }
  return response;
}

export const askJson = async (...request) => (await ask(...request)).json();

export async function askPicture(frame, side) {
  return createImageBitmap(await (await ask(`frames/${frame}/${side}.jpg`)).blob());
}

// `metres` is row by row, NaN where there is no depth.
export async function askDepth(frame) {
  const response = await ask(`frames/${frame}/depth`);
  const metres = new Float32Array(await response.arrayBuffer());
  return { ...JSON.parse(response.headers.get("X-About")), metres };
}
