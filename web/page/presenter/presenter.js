// The views that need the operator token. A guest never loads them.

import { loadStyles } from "../core/dom.js";
import { lab } from "./lab.js";
import { lessons } from "./lessons.js";
import { opening } from "./opening.js";
import { stage } from "./stage.js";

const SHEETS = ["presenter", "opening", "stage", "lab", "lessons"];

/**
 * Returns the views once their styles have arrived.
 * @returns {Promise<import("../core/types.js").View[]>}
 */
export async function load() {
  await Promise.all(SHEETS.map((name) => loadStyles(`presenter/${name}.css`)));
  return [opening, stage, lab, lessons];
}
