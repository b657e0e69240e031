// Colours for a line of a lock.

import { h } from "./dom.js";

/** Of Starlark, and of the Go in the lock turn. */
const KEYWORDS = "def|while|not|in|and|pass|func|return|if|else|for|range|defer|switch|case|type|struct|var|const";
/** A comment, a string or a keyword. It is captured, so that `split` keeps it at each odd index. */
const TOKEN = new RegExp(String.raw`(#.*$|\/\/ \D.*$|"(?:[^"\\]|\\.)*"|\b(?:${KEYWORDS})\b)`);

/** @param {string} line */
export function highlight(line) {
  const parts = line.split(TOKEN);
  return parts.map((part, i) => (i % 2 === 0
    ? part
    : h("span", { key: i, class: part[0] === '"' ? "string" : /^\w/.test(part) ? "keyword" : "comment" }, part)));
}
