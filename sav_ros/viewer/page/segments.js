// The page's copy of the table. Requests go one at a time, so that each sees the one before.

import { askJson } from "./server.js";

export class Segments {
  #rows = new Map();
  #version = 0;
  #queue = Promise.resolve();
  // By frame, then as they were made. Those of no frame come last.
  sorted = [];
  // How many requests are unanswered.
  busy = 0;

  get(key) {
    return this.#rows.get(key);
  }

  on(frame) {
    return this.sorted.filter((row) => row.frame === frame);
  }

  load() {
    return this.#inTurn(() => this.#reload());
  }

  // Take the rows that came with a frame, unless a change has overtaken them.
  take(answer) {
    return this.#inTurn(async () => {
      if (answer.version > this.#version) await this.#reload();
      if (answer.version !== this.#version) return false;
      for (const row of answer.rows) this.#rows.set(row.key, { ...this.get(row.key), ...row });
      this.#sort();
      return true;
    });
  }

  // `request` gives [path, method, body] when its turn comes. Returns the answer.
  change(request) {
    return this.#inTurn(async () => {
      let answer;
      try {
        answer = await askJson(...request());
      } catch (error) {
        await this.#reload().catch(() => {});
        throw error;
      }
      if (answer.version !== ++this.#version) await this.#reload();
      if (answer.row) this.#rows.set(answer.key, answer.row);
      else this.#rows.delete(answer.key);
      this.#sort();
      return answer;
    });
  }

  settled() {
    return this.#queue;
  }

  nextLabel() {
    const numbers = this.sorted.map((row) => (/^\d{1,9}$/.test(row.label) ? +row.label : 0));
    return String(numbers.reduce((a, b) => Math.max(a, b), numbers.length) + 1);
  }

  #inTurn(action) {
    this.busy++;
    const done = this.#queue.then(action).finally(() => this.busy--);
    this.#queue = done.catch(() => {});
    return done;
  }

  async #reload() {
    const { version, rows } = await askJson("segments");
    if (version === this.#version && rows.length === this.#rows.size) return;
    this.#version = version;
    this.#rows = new Map(rows.map((row) => [row.key, row]));
    this.#sort();
  }

  #sort() {
    const frame = (row) => row.frame ?? Number.MAX_SAFE_INTEGER;
    this.sorted = [...this.#rows.values()].sort((a, b) => frame(a) - frame(b) || a.key - b.key);
  }
}

// A length to the second digit of its uncertainty, in millimetres below a metre.
export function lengthText({ length, uncertainty }, withUncertainty = true) {
  if (length === null) return "refused";
  const [factor, unit] = length < 1 ? [1000, "mm"] : [1, "m"];
  const wanted = 1 - Math.floor(Math.log10(uncertainty * factor));
  const digits = Math.min(Math.max(wanted, 0), length < 1 ? 2 : 4);
  const [value, spread] = [length, uncertainty].map((each) => (each * factor).toFixed(digits));
  return withUncertainty ? `${value} ± ${spread} ${unit}` : `${value} ${unit}`;
}
