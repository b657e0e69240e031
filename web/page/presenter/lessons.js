// The Lessons: a list, and for each a question to predict before its run is shown.

import { call, explain } from "../core/api.js";
import { announce, downloadResults, votesOn } from "./class.js";
import { attempt, labModeNote, problemOf, strategies } from "./controls.js";
import { act, h, redraw } from "../core/dom.js";
import { board, onBoardChange } from "../core/live.js";
import { matrix } from "./matrix.js";
import { Playback } from "./playback.js";
import { enterSpread, spread } from "./spread.js";
import { timeline } from "./timeline.js";
import { echo, say, showsBoth, switchBoth, t } from "../core/words.js";

/** @typedef {import("../core/types.js").Lesson} Lesson */
/**
 * One visit to a lesson: the class's votes, the viewer's guess, and the run that was recorded for it.
 * A vote's counts stay hidden until it is closed, so that nobody follows the crowd.
 * @typedef {object} Visit
 * @property {string} name
 * @property {number} vote the one that is open, or 0
 * @property {number} closed how many have been
 * @property {number} [guess]
 * @property {Playback} [playback]
 * @property {string} [problem]
 */

const LESSON_TIMEOUT_MS = 90_000;
const NO_GUESS = -1;
const NUMERALS = "壹贰叁肆伍陆柒捌玖拾";

/**
 * The lesson on show.
 * @type {Visit | undefined}
 */
let current;
/** @type {{busy?: boolean, problem?: string}} */
const download = {};

const page = () => location.hash.split("/")[1] ?? "";
const catalogue = () => board.setup?.lessons ?? [];
const lessonOnShow = () =>
  (location.hash.startsWith("#lessons/") ? catalogue().find(({ name }) => name === page()) : undefined);
const shownPlayback = () => (current?.guess === undefined ? undefined : current.playback);

/** @type {import("../core/types.js").View} */
export const lessons = {
  name: "lessons",
  title: () => t("Lessons", "课程"),
  enter: () => page() === "splits" && enterSpread(),
  alarm: () => shownPlayback()?.overpaid ?? false,
  key(event) {
    if (current && current.guess === undefined && ["PageDown", "ArrowRight"].includes(event.key)) {
      guess(current, NO_GUESS);
      redraw();
    } else {
      shownPlayback()?.key(event);
    }
  },
  draw() {
    const lesson = lessonOnShow();
    const playback = shownPlayback();
    if (page() === "matrix") return frame(t("Every lock, every fault", "每一把锁，每一种故障"), matrix());
    if (page() === "splits") return frame(t("Does it pay to be first?", "先抢，更划算吗？"), spread());
    if (!lesson || !current) return contents();
    const says = playback && (playback.finished ? lesson.moral : playback.step?.text ?? playback.act.outcome.summary);
    announce({ lesson: lesson.name, vote: current.guess === undefined ? current.vote : 0, says });
    return frame(say(lesson.title),
      playback ? timeline(playback, current.guess ?? NO_GUESS) : question(lesson, current));
  },
};

/** The replicas play a lesson while its question is read, so that nobody waits for them. */
function enterLesson() {
  const lesson = lessonOnShow();
  if (lesson?.name === current?.name) return;
  current?.playback?.pause();
  current = lesson && { name: lesson.name, vote: 1, closed: 0 };
  if (current) record(current);
  else announce({ lesson: "", vote: 0, says: undefined });
}
onBoardChange(enterLesson);
addEventListener("hashchange", enterLesson);

/** @param {Visit} visit */
async function record(visit) {
  visit.problem = "";
  try {
    visit.playback = new Playback(
      await call("POST", `gateway/lessons/${visit.name}`, undefined, { timeoutMs: LESSON_TIMEOUT_MS }));
    if (visit === current) shownPlayback()?.play();
  } catch (error) {
    visit.problem = explain(error);
  }
  redraw();
}

/** @param {string} title @param {import("../core/dom.js").Child} body */
function frame(title, body) {
  return h("main.lesson", { key: page() },
    h("header", {},
      h("a.back", { href: "#lessons" }, t("‹ All lessons", "‹ 全部课程")),
      h("h1.foil", {}, title),
      current && h("button.both", { onclick: act(switchBoth), "aria-pressed": String(showsBoth()) }, "English + 中文")),
    body);
}

/** @param {Lesson} lesson */
const whyUnavailable = (lesson) =>
  strategies().find(({ name, available }) => !available && lesson.strategies.includes(name))?.why_not;

function contents() {
  const onTrack = (/** @type {string} */ wanted) => catalogue().filter(({ track }) => track === wanted);
  return h("main.contents", {},
    h("h1.foil", {}, t("From no lock to one that you can trust", "从没有锁，到一把信得过的锁")),
    labModeNote(),
    h("ol.track", {}, onTrack("main").map((lesson, i) => h("li", {},
      h("a.card", { href: `#lessons/${lesson.name}`, vars: { nth: i } },
        h("span.number", {}, t(String(i + 1), NUMERALS[i])),
        h("h2", {}, say(lesson.title)),
        h("code", {}, lesson.strategies.join(" · ")))))),
    h(".beyond-track", {},
      h("section.trips", {}, h("h2.label", {}, t("Side trips", "支线")),
        h("ul", {}, onTrack("side").map((lesson) => h("li", {},
          h("a", {
            href: `#lessons/${lesson.name}`, class: whyUnavailable(lesson) && "barred", title: whyUnavailable(lesson),
          }, say(lesson.title)))))),
      h("section.trips.tools", {}, h("h2.label", {}, t("Measure", "实测")),
        h("ul", {},
          h("li", {}, h("a", { href: "#lessons/matrix" }, t("Every lock, every fault", "每一把锁，每一种故障"))),
          h("li", {}, h("a", { href: "#lessons/splits" }, t("Does it pay to be first?", "先抢，更划算吗？"))),
          h("li", {}, h("button.results", { onclick: attempt(download, downloadResults) },
            t("Download the class's answers", "下载全班的答案")), problemOf(download))))));
}

/** @param {Visit} visit @param {number} choice */
function guess(visit, choice) {
  visit.guess = choice;
  visit.playback?.play();
}

/** @param {Lesson} lesson @param {Visit} visit */
function question(lesson, visit) {
  return h("section.question", {},
    h("p.intro", {}, say(lesson.intro), h("small.echo", {}, echo(lesson.intro))),
    h("h2", {}, say(lesson.question), h("small.echo", {}, echo(lesson.question))),
    h(".choices", {}, lesson.choices.map((text, i) =>
      h("button.choice", { onclick: act(() => guess(visit, i)), "aria-pressed": String(visit.guess === i) },
        h("span.number", {}, "ABCDEF"[i]),
        h("span", {}, say(text), h("small.echo", {}, echo(text))),
        h(".votes", {}, votesOn(lesson.name).slice(0, visit.closed).map((counts) =>
          h("p", { vars: { part: (counts[i] ?? 0) / Math.max(1, sum(counts)) } }, counts[i] ?? 0)))))),
    voting(visit),
    visit.problem
      ? h("p.problem", { role: "alert" }, visit.problem, " ",
        h("button.again", { onclick: act(() => record(visit)) }, t("Try again", "重试")))
      : h("p.hint", { class: !visit.playback && "recording" }, visit.playback
        ? t("The replicas have played it. Make your guess to see the run.", "副本已经跑完了。先猜一猜，再看回放。")
        : t("The replicas are playing it now…", "副本正在实际运行……")));
}

/** @param {number[]} counts */
const sum = (counts) => counts.reduce((total, count) => total + count, 0);

/** @param {Visit} visit */
function voting(visit) {
  const cast = sum(votesOn(visit.name)[visit.vote - 1] ?? []);
  if (visit.vote > 0) {
    return cast > 0 && h("button.plain.close", { onclick: act(() => ([visit.closed, visit.vote] = [visit.vote, 0])) },
      t(`${cast} voted. Show the votes`, `已有 ${cast} 人投票，公布结果`));
  }
  return visit.closed === 1
    && h("button.plain.revote", { onclick: act(() => (visit.vote = 2)) }, t("Vote again", "再投一次"));
}
