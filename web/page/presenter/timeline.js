// A lesson's run: the narration, one lane per replica, and the lock's source.

import { stateName } from "./cluster.js";
import { act, h } from "../core/dom.js";
import { highlight } from "../core/highlight.js";
import { meter, seal } from "./money.js";
import { duration, echo, say, t, yuan } from "../core/words.js";

/** @typedef {import("./playback.js").Playback} Playback */
/** @typedef {import("../core/types.js").Step} Step */

const ROWS = 10;
const SOURCE_LINES = 22;

/** @param {Playback} playback @param {number} guess */
export function timeline(playback, guess) {
  const { step, steps, act: { outcome, file } } = playback;
  // The narrator's last words stay above the steps that they announced.
  const announcement = step?.lane && steps.filter(({ lane }) => !lane).pop();
  return h("section.player", {},
    h("p.narration", { class: step?.alarm && "loud" },
      h("small", {}, echo(step?.text ?? outcome.summary) || (announcement && say(announcement.text))),
      h("span", { key: playback.at, role: "status" }, say(step?.text ?? outcome.summary),
        step?.alarm && step.kind === "locked" && t(" But another thinks that it does too!", "可另一个副本以为锁还在自己手里！"))),
    lanes(playback),
    step ? file && source(playback) : ending(playback, guess),
    playbackControls(playback),
    meter(playback.totals));
}

/**
 * Time runs down, one row a step, since steps are microseconds to seconds apart.
 * @param {Playback} playback
 */
function lanes({ act: { lanes: names, title, strategy }, steps, step: current }) {
  /** @type {Map<string | undefined, Step>} */
  const lastWait = new Map();
  const stateOf = (/** @type {string} */ name, step = steps[steps.length - 1]) =>
    step?.states[names.indexOf(name)] ?? "idle";
  const rows = steps.map((step, index) => {
    if (step.kind === "waiting") lastWait.set(step.lane, step);
    return h("li.row", { key: index, class: step === current && "now" },
      h("time", {}, `${(step.at_ms / 1000).toFixed(3)}`),
      names.map((name) => h("span.cell", { class: stateOf(name, step) },
        name === step.lane && h("b.step", { class: step.alarm ? "loud" : step.cents && "pays" }, say(step.label)))),
      !step.lane && h("b.step.aside", {}, say(step.label)));
  });
  return h(".lanes.panel", { key: title.en, vars: { lanes: names.length } },
    h("header", {}, h("h2.label", {}, say(title)), h("code", {}, strategy)),
    h(".row.heads", {}, h("time", {}, t("s", "秒")), names.map((name) => {
      const watches = stateOf(name) === "waiting" && lastWait.get(name)?.watches;
      return h("p.head", { class: stateOf(name) },
        h("b", {}, name),
        h("small", {}, watches ? t(`watches ${watches}`, `监听 ${watches}`) : stateName(stateOf(name))));
    })),
    h("ol", {}, rows.slice(-ROWS)));
}

/**
 * The lines around the latest step that has one.
 * @param {Playback} playback
 */
function source({ trace, act: { file: lockFile }, steps, step }) {
  const located = steps.filter(({ file }) => file && trace.sources[file]).pop();
  const { file = lockFile, line = 0 } = located ?? {};
  const lines = (trace.sources[file] ?? "").trimEnd().split("\n");
  const centre = line || lines.findIndex((text) => text.startsWith("func ")) + 4;
  const first = Math.max(0, Math.min(centre - Math.ceil(SOURCE_LINES / 2), lines.length - SOURCE_LINES));
  return h(".source.panel", {},
    h("header", {},
      h("code", {}, file),
      step && h("span", {}, t("The stored fund: ", "存储的余额："), h("b", {}, yuan(step.remaining_cents)))),
    h("ol", { key: file, tabindex: 0 }, lines.slice(first, first + SOURCE_LINES).map((text, i) => {
      const number = first + i + 1;
      return h("li", { key: number, class: number === line && (located === step ? "here" : "last") },
        h("i", {}, number),
        h("code", {}, highlight(text)));
    })));
}

/** @param {import("../core/types.js").Outcome} outcome */
export const moneyOf = ({ money }) => ({
  exact: t("Exact", "分毫不差"),
  overpaid: t("Overpaid", "超发"),
  wrong: t("Wrong", "账目有误"),
})[money];

/** @param {import("../core/types.js").Outcome} outcome */
export function progressOf({ progress, stall_ms: stall }) {
  return {
    flows: "",
    resumes: t(`resumes in ${duration(stall)}`, `${duration(stall)}后恢复`),
    waits: t("all wait for it", "全员干等"),
    stuck: t("stuck", "卡死"),
  }[progress];
}

/** @param {import("../core/types.js").Outcome} outcome */
export const toneOf = ({ money, progress }) =>
  (money !== "exact" ? "bad" : progress === "waits" || progress === "stuck" ? "unsure" : "good");

/** @param {Playback} playback @param {number} guess */
function ending({ trace: { lesson, acts, answer, as_expected: asExpected }, act: current, finished }, guess) {
  const { outcome } = current;
  return h(".ending.panel", {},
    h(".findings", {},
      outcome.progress === "stuck" && outcome.money === "exact"
        ? seal("bad", t("Stuck", "卡死"), t("nobody is paid again", "再也没有人领到"))
        : seal(toneOf(outcome), moneyOf(outcome), progressOf(outcome)),
      figures(acts.slice(0, acts.indexOf(current) + 1))),
    finished && [
      answer >= 0 && h("p.answer", { class: guess === answer && "right" },
        h("b", {}, guess === answer ? t("You called it: ", "猜对了：") : t("The answer: ", "答案是：")),
        say(lesson.choices[answer])),
      asExpected ? h("p", {}, say(lesson.moral)) : h("p.problem", {}, t(
        "That is not what this lesson expects. "
          + "The lock was changed, or the machine was too busy; open the lesson again.",
        "这不是本课预期的结果。要么锁被改过，要么机器太忙；请重新打开本课。")),
      h("footer", {}, h("p", {}, say(lesson.closing)),
        h("a.gold", { href: `#lessons/${lesson.next ?? "matrix"}` },
          lesson.next ? t("Next lesson", "下一课") : t("The matrix", "看矩阵"))),
    ]);
}

/**
 * What the acts so far have counted, side by side.
 * @param {import("../core/types.js").Act[]} acts
 */
function figures(acts) {
  const labels = new Map(acts.flatMap(({ outcome }) => outcome.figures ?? []).map(({ name, label }) => [name, label]));
  const oneLock = acts.every(({ strategy }) => strategy === acts[0].strategy);
  return labels.size > 0 && h("table.counts", {},
    acts.length > 1 && h("tr", {},
      h("td"),
      acts.map(({ strategy, title }) => h("th", {}, oneLock ? say(title) : h("code", {}, strategy)))),
    [...labels].map(([name, label]) => h("tr", {}, h("th", {}, say(label)), acts.map(({ outcome }) => {
      const counted = outcome.figures?.find((figure) => figure.name === name);
      return h("td", {}, counted && +counted.value.toFixed(1));
    }))));
}

/** @param {Playback} playback */
function playbackControls(playback) {
  const { at, frames, playing } = playback;
  /**
   * @param {string} name
   * @param {string} label
   * @param {string} path
   * @param {() => void} press
   */
  const iconButton = (name, label, path, press) =>
    h(`button.${name}`, { "aria-label": label, title: label, onclick: act(press) },
      h("svg", { viewBox: "0 0 24 24" }, h("path", { d: path })));
  return h(".transport", {},
    iconButton("previous", t("Step back (←)", "上一步（←）"), "M6 5h2v14H6zM19 5v14L9 12z", () => playback.seek(at - 1)),
    iconButton("toggle", playing ? t("Pause (space)", "暂停（空格）") : t("Play (space)", "播放（空格）"),
      playing ? "M6 5h4v14H6zM14 5h4v14h-4z" : "M8 4v16l12-8z", () => playback.toggle()),
    iconButton("next", t("Step on (→)", "下一步（→）"), "M16 5h2v14h-2zM5 5v14l10-7z", () => playback.seek(at + 1)),
    h(".scrub", { vars: { done: at / (frames.length - 1) } },
      frames.map((frame, i) => frame.act.steps[frame.index]?.alarm
        && h("i", { vars: { at: i / (frames.length - 1) } })),
      h("input", {
        type: "range", min: 0, max: frames.length - 1, value: String(at), "aria-label": t("Step", "步骤"),
        oninput: act((event) => playback.seek(Number(event.target.value))),
      })),
    h("span.position", {}, `${at + 1} / ${frames.length}`),
    h("button.speed", { onclick: act(() => playback.nextSpeed()), "aria-label": t("Speed", "速度") },
      `${playback.speed}×`));
}
