// The presenter's side of the class: what the phones are told, and what they have answered.

import { call, credentials } from "../core/api.js";
import { sleep } from "../core/dom.js";
import { board } from "../core/live.js";
import { t } from "../core/words.js";

const RETRY_MS = 1000;

/** @type {Partial<import("../core/types.js").Agenda>} what this page has set. The rest stays as the board has it */
let wanted = {};
let sent = "{}";
let sending = false;

/**
 * Has the phones follow. Calls go one at a time, so that the last is the one that stays.
 * @param {Partial<import("../core/types.js").Agenda>} change
 */
export async function announce(change) {
  wanted = { ...wanted, ...change };
  if (sending) return;
  sending = true;
  for (let next = JSON.stringify(wanted); next !== sent; next = JSON.stringify(wanted)) {
    const { lesson, vote, says, puzzle } = { ...board.class, ...wanted };
    try {
      await call("PUT", "gateway/class", { lesson, vote, says, puzzle });
      sent = next;
    } catch {
      await sleep(RETRY_MS);
    }
  }
  sending = false;
}

/**
 * The counts of each vote on a lesson's question, by choice.
 * @param {string} lesson
 */
export const votesOn = (lesson) => (board.tally?.lesson === lesson ? board.tally.votes : [[], []]);

/**
 * The playground's button that sets a puzzle, or takes it back.
 * @param {string} puzzle
 */
export function setter(puzzle) {
  const solved = board.tally?.solved ?? 0;
  const isSet = board.class?.puzzle === puzzle;
  return {
    label: isSet ? t(`${solved} solved · End`, `${solved} 人过关 · 结束`) : t("Set it", "布置"),
    press() {
      sent = ""; // the gateway may have been started again, or another tab may have changed it
      return announce({ puzzle: isSet ? "" : puzzle });
    },
  };
}

export async function downloadResults() {
  const response = await fetch("gateway/class/results.csv", { headers: credentials() });
  if (!response.ok) throw new Error(t("The results could not be fetched.", "没能取到结果。"));
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: "hongbao-class.csv" }).click();
  URL.revokeObjectURL(href);
}
