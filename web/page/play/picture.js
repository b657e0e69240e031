// A game as a picture: a lane for each payer and one for the store, what the store holds, and the lock's lines.

import { h } from "../core/dom.js";
import { highlight } from "../core/highlight.js";
import { duration, say, t, yuan } from "../core/words.js";

/** @typedef {import("./types.js").Scene} Scene */
/** @typedef {import("./types.js").Payer} Payer */

/** @param {number} payer */
export const nameOf = (payer) => `r${payer + 1}`;

/** @param {Payer} payer */
const stateOf = ({ doing, fault }) => [
  fault && { crash: t("crashed", "已崩溃"), freeze: t("frozen", "已冻结"), hang: t("hung", "已卡住") }[fault],
  fault !== "crash" && {
    idle: t("not begun", "还没开始"),
    asking: t("running", "运行中"),
    waiting: t("waits", "等待中"),
    holding: t("holds the lock", "持有锁"),
    believing: t("believes it holds", "以为自己持锁"),
    releasing: t("unlocking", "正在解锁"),
    paid: t("done", "已完成"),
  }[doing],
].filter(Boolean).join(" · ");

/** @param {import("./types.js").Offer} move */
export const labelOf = ({ kind, payer, redis = 0 }) => ({
  call: t("Step", "走一步"),
  time: t("Time passes", "时间流逝"),
  crash: t("Crash", "崩溃"),
  freeze: t("Freeze", "冻结"),
  hang: t("Hang", "卡住"),
  resend: t("Lose reply", "丢回复"),
  failover: t(`Redis loses ${redis} ${redis > 1 ? "writes" : "write"}`, `Redis 丢 ${redis} 次写入`),
  clock: payer < 0 ? t(`Redis ${redis}: clock jumps`, `Redis ${redis} 时钟跳变`) : t("Clock jumps", "时钟跳变"),
})[kind];

/** @param {Scene[]} scenes */
export const isBroken = (scenes) => scenes.some(({ broken }) => broken);

/**
 * What the last move did, and what it broke.
 * @param {Scene[]} scenes so far
 * @param {string} opening what to say before the first move
 */
export function narration(scenes, opening) {
  const { text, broken = [] } = scenes[scenes.length - 1];
  return h("p.tale", { class: broken.length > 0 && "loud", role: "status" },
    h("span", { key: scenes.length }, say(text) || opening),
    broken.length > 0 && h("b", {}, broken.map((breach) => say(breach.text)).join(" ")));
}

/** @param {Scene[]} scenes so far */
export function lanes(scenes) {
  const { payers } = scenes[scenes.length - 1];
  const spoiled = spoiledMoves(scenes);
  return h("section.diagram.panel", { vars: { payers: payers.length } },
    h("header.move", {},
      payers.map((payer, i) => h("p.payer", { class: `${payer.doing} ${payer.fault ?? ""}` },
        h("b", {}, nameOf(i)), h("small", {}, stateOf(payer)))),
      h("p.payer.store", {}, h("b", {}, t("Store", "存储")))),
    h(".moves", { tabindex: 0 }, h("ol", {}, scenes.slice(1).map((scene, i) =>
      row(scene, i + 2 === scenes.length, spoiled.has(scene))))));
}

/**
 * Each write from a reading that was out of date, and that reading.
 * @param {Scene[]} scenes
 */
function spoiledMoves(scenes) {
  return new Set(scenes.flatMap((write, i) => (write.broken?.some(({ rule }) => rule === "money")
    ? [write, scenes.slice(0, i).filter(({ op, payer }) => op === "read" && payer === write.payer).pop()]
    : [])));
}

/** @param {Scene} scene @param {boolean} latest @param {boolean} spoiled */
function row(scene, latest, spoiled) {
  const { kind, payer, call, reply, payers, broken } = scene;
  const marks = [kind, latest && "latest", (spoiled || broken) && "loud"].filter(Boolean).join(" ");
  return h("li.move", { class: marks, vars: { from: Math.max(0, payer) } },
    payers.map(({ doing, fault }) => h("i.life", { class: `${doing} ${fault ?? ""}` })),
    h("p.answer", {}, say(reply) && h("b", { title: say(reply) }, say(reply))),
    say(call)
      ? h("p.arrow", { class: payer === payers.length - 1 && "short" }, h("b", { title: say(call) }, say(call)))
      : h("p.event", { class: payer < 0 && "wide" }, h("b", {}, kind === "call" ? t("waits", "等待") : labelOf(scene))));
}

/** @param {Scene} scene */
export function store({ entries, payers, remaining_cents: left, paid_cents: paid, total_cents: total }) {
  const readings = payers.flatMap(({ read_cents: read }, i) => (read === undefined ? [] : [{ i, read }]));
  return h("section.holdings.panel", {},
    h("p.sums", { class: paid + left > total && "over" },
      h("span", {}, t("The fund says ", "余额记为 "), h("b", {}, yuan(left))),
      h("span", {}, t("Paid out ", "已发出 "), h("b", {}, yuan(paid))),
      h("span", {}, t("Together ", "合计 "), h("b", {}, yuan(paid + left)))),
    h("ul", {},
      entries.map(({ store: where, name, value, lease_ms: lease, owner }) => h("li", { key: `${where} ${name}` },
        h("small", {}, where),
        h("code", {}, name, value && ` = ${value}`),
        lease && h("em", {}, t("lease ", "租约 "), duration(lease)),
        owner && h("em", {}, t(`goes with ${owner}`, `随 ${owner} 消失`)))),
      entries.length === 0 && h("li.none", {}, t("The store holds no lock.", "存储里没有锁。")),
      readings.map(({ i, read }) => h("li.reading", { class: read !== left && "stale" },
        t(`${nameOf(i)} has read ${yuan(read)}`, `${nameOf(i)} 读到 ${yuan(read)}`),
        read !== left && t(": out of date", "，已过时")))));
}

/**
 * The line of the last call lights up, and each payer stands at its next.
 * @param {string} listing
 * @param {Scene} scene
 */
export function code(listing, { line, payers }) {
  const lines = listing.trimEnd().split(/\r?\n/);
  const widest = Math.max(...lines.map((text) => text.length));
  return h("ol.listing.panel", { tabindex: 0, vars: { rows: lines.length, columns: widest } }, lines.map((text, i) =>
    h("li", { class: text.trim() === "" ? "blank" : i + 1 === line && "here" },
      h("span.at", {}, payers.map((payer, number) => payer.line === i + 1 && payer.doing !== "idle"
        && h("b", { class: `${payer.doing} ${payer.fault ?? ""}` }, nameOf(number)))),
      h("code", {}, highlight(text)))));
}
