// What the models say of a nodule. Nothing here knows any plugin: a result carries its own words.

import { h } from "../dom.js";
import { ORIGINS, capital, dotted, percent, rounded } from "../words.js";

const isScored = (result) => result.status === "scored";
const isGuideline = (result) => result.roles?.includes("guideline");
const prevalence = (result) => result.prevalence && `at ${percent(result.prevalence)} prevalence`;

/** The guideline's level and points, as far as they are known. */
export function guidelineLine(nodule) {
  const result = Object.values(nodule.results).find(isGuideline);
  if (!result) return null;
  if (!isScored(result)) return `${result.title}: ${result.reason.split(". ")[0]}`;
  return dotted(result.labels?.[result.category], ...(result.scores ?? []).map(scoreText));
}

/** Each model's leading probability, for a card that is closed or narrow. */
export function briefResults(nodule) {
  const line = (result) => {
    const chances = Object.entries(result.probabilities).toSorted((a, b) => b[1] - a[1]);
    const [key, chance] = chances.find(([key]) => key === "malignant") ?? chances[0];
    const caveat =
      result.origin === "synthetic" ? "synthetic" : result.out_of_range && "⚠ outside its cohort";
    const unsaid = result.forecast && !/forecast/i.test(result.title) && "a forecast";
    const about = dotted(!result.forecast && prevalence(result), unsaid, caveat);
    return h(
      "li",
      `${result.title}: `,
      h("b", `${result.labels[key]} ${percent(chance)}`),
      about && ` ${about}`,
    );
  };
  return h(
    "ul.brief",
    Object.values(nodule.results)
      .filter((result) => result.probabilities)
      .map(line),
  );
}

export function results(nodule) {
  const all = Object.entries(nodule.results);
  const others = all.filter(([, result]) => !isScored(result) && !isGuideline(result));
  const failed = others.filter(([, result]) => result.failed).length;
  return h(
    "div.results",
    all.filter(([, result]) => isScored(result) && !isGuideline(result)).map(scored),
    all.filter(([, result]) => isScored(result) && isGuideline(result)).map(scored),
    others.length > 0 &&
      h(
        "details.unscored",
        h(
          "summary",
          `What would let the other models run (${others.length})`,
          failed > 0 && `: ${failed} failed`,
        ),
        h(
          "dl",
          others.map(([, { title, reason }]) => [h("dt", title), h("dd", reason)]),
        ),
      ),
  );
}

function scored([name, result]) {
  return h(
    "section.result",
    { "data-key": name },
    h("h4", result.title, result.forecast && h("span.tag", "Forecast, not a result")),
    h(`p.origin.${result.origin}`, dotted(ORIGINS[result.origin], prevalence(result))),
    result.out_of_range && h("p.caution", "⚠ ", result.out_of_range),
    result.category && h("p.reasons", `${result.category_title}: `, h("b", result.labels[result.category])),
    result.probabilities &&
      h(
        "table.chances",
        Object.keys(result.probabilities).map((key) => bar(result, key)),
      ),
    result.scores?.map((score) => figure(score.title, scoreValue(score))),
    result.drivers && reasons(result),
    result.notes?.map((note) => h("p.note", note)),
  );
}

function bar(result, key) {
  const chance = result.probabilities[key];
  return h(
    "tr",
    h("th", { scope: "row" }, capital(result.labels[key])),
    h("td", h("meter", { value: chance, "aria-hidden": true })),
    h("td", percent(chance)),
  );
}

function figure(title, value) {
  return h("p.figure", h("span", title), h("b", value));
}

/** The main reasons, strongest first, under the way in which each pulls. */
function reasons({ drivers, labels }) {
  const way = ({ effect, towards }) => {
    const outcome = labels?.[towards]?.toLowerCase();
    if (outcome) return `${effect > 0 ? "↑ Towards" : "↓ Against"} ${outcome}`;
    return effect > 0 ? "↑ Raised by" : "↓ Lowered by";
  };
  const texts = (heading) => drivers.filter((driver) => way(driver) === heading).map(({ text }) => text);
  return [...new Set(drivers.map(way))].map((heading) =>
    h("p.reasons", h("span", `${heading}: `), texts(heading).join("; ")),
  );
}

const scoreText = (score) => `${score.title} ${scoreValue(score)}`;

function scoreValue({ value, unit }) {
  // UCUM writes "no unit" as 1, and annotations in braces.
  return `${rounded(value)} ${unit.replace(/^1$|\{.*\}/, "")}`.trim();
}
