// A depth map in colour, and its scale. Colours are even in 1 / Z, as stereo's precision is.

const [nearInput, farInput, ticks, bar] = ["near", "far", "ticks", "ramp"].map((id) =>
  document.getElementById(id));

export class DepthColours {
  // `ramp` is [red, green, blue] from far to near. `changed` is called when the user sets an end.
  constructor(ramp, changed) {
    this.ramp = new Uint32Array(Uint8Array.from(ramp.flatMap((rgb) => [...rgb, 255])).buffer);
    bar.width = ramp.length;
    bar.getContext("2d").putImageData(imageOf(this.ramp.slice().reverse(), ramp.length), 0, 0);
    nearInput.onchange = farInput.onchange = changed;
  }

  // A canvas of the map's size. It also redraws the scale.
  paint({ metres, width, height }) {
    const [near, far] = limitsOf(metres);
    const [top, ramp] = [this.ramp.length - 1, this.ramp];
    const factor = top / (1 / near - 1 / far);
    const colours = new Uint32Array(metres.length);
    for (let index = 0; index < metres.length; index++) {
      const shade = (1 / metres[index] - 1 / far) * factor;
      if (metres[index] > 0) colours[index] = ramp[Math.min(Math.max(shade, 0), top) | 0];
    }
    ticks.replaceChildren(...[0.08, 0.36, 0.64, 0.92].map((share) => tick(share, near, far)));
    const canvas = Object.assign(document.createElement("canvas"), { width, height });
    canvas.getContext("2d").putImageData(imageOf(colours, width), 0, 0);
    return canvas;
  }
}

// Z at a pixel of an image of `size`; NaN if there is none.
export function depthAt({ metres, width, height }, size, [x, y]) {
  const column = Math.min(Math.floor(((x + 0.5) * width) / size[0]), width - 1);
  const row = Math.min(Math.floor(((y + 0.5) * height) / size[1]), height - 1);
  return metres[row * width + column];
}

export const metresText = (value) => `${value < 1000 ? value.toPrecision(3) : Math.round(value)} m`;

const imageOf = (colours, width) => new ImageData(new Uint8ClampedArray(colours.buffer), width);

// Those that the user typed, or else the 2nd and 98th percentiles.
function limitsOf(metres) {
  const some = [];
  for (let index = 0; index < metres.length; index += 37) {
    if (metres[index] > 0 && metres[index] < Infinity) some.push(metres[index]);
  }
  const sorted = Float32Array.from(some.length ? some : [1, 10]).sort();
  const [low, high] = [0.02, 0.98].map((share) => sorted[Math.floor(share * sorted.length)]);
  const near = nearInput.valueAsNumber > 0 ? nearInput.valueAsNumber : low / 1.02;
  const far = farInput.valueAsNumber > near ? farInput.valueAsNumber : Math.max(high, near * 1.1);
  nearInput.placeholder = metresText(near);
  farInput.placeholder = metresText(far);
  return [near, far];
}

function tick(share, near, far) {
  const label = document.createElement("span");
  label.textContent = metresText(1 / ((1 - share) / near + share / far));
  label.style.left = `${100 * share}%`;
  return label;
}
