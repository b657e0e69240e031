// What this browser remembers between visits.

/**
 * @template T
 * @param {string} name
 * @param {T} otherwise
 * @returns {T}
 */
export function load(name, otherwise) {
  return JSON.parse(localStorage.getItem(`hongbao.${name}`) ?? "null") ?? otherwise;
}

/**
 * @template T
 * @param {string} name
 * @param {T} value
 * @returns {T}
 */
export function save(name, value) {
  localStorage.setItem(`hongbao.${name}`, JSON.stringify(value));
  return value;
}

/** Returns a fresh id. `crypto.randomUUID` is missing over plain HTTP, which is what a room has. */
export function randomID() {
  return [...crypto.getRandomValues(new Uint8Array(10))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Who claims from this browser. It is saved before the first claim, so no reload or retry pays twice. */
export const user = save("user", load("user", randomID()));
