// What this browser remembers between visits. Where it may store nothing, it remembers until the page is reloaded.

/** @type {Map<string, any>} */
const unstored = new Map();

/**
 * @template T
 * @param {string} name
 * @param {T} otherwise
 * @returns {T}
 */
export function load(name, otherwise) {
  try {
    return unstored.get(name) ?? JSON.parse(localStorage.getItem(`hongbao.${name}`) ?? "null") ?? otherwise;
  } catch {
    return otherwise;
  }
}

/**
 * @template T
 * @param {string} name
 * @param {T} value
 * @returns {T}
 */
export function save(name, value) {
  try {
    localStorage.setItem(`hongbao.${name}`, JSON.stringify(value));
  } catch {
    unstored.set(name, value);
  }
  return value;
}

/** Returns a fresh id. `crypto.randomUUID` is missing over plain HTTP, which is what a room has. */
export function randomID() {
  return [...crypto.getRandomValues(new Uint8Array(10))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Who claims from this browser. It is saved before the first claim, so no reload or retry pays twice. */
export const user = save("user", load("user", randomID()));

/** Who votes and solves puzzles from this browser. */
export const student = () => ({ user, player: load("name", "") });
