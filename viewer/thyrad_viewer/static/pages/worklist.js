// The worklist, which keeps itself current.

import { path } from "../api.js";
import { stateBadge } from "../cards/notices.js";
import { button, h, render } from "../dom.js";
import { SITES, actionSign, byLabel, day, dotted, moment, personName } from "../words.js";

const REFRESH_MS = 2000;
const AIMING_MS = 1500; // rows stay put for this long after the pointer has moved over them
const FILTERS = {
  All: [],
  Reported: ["reported", "scored"],
  Waiting: ["waiting", "queued", "delivering"],
  "Needs attention": ["held", "failed", "not_scored"],
};

/** `fixed` narrows the list for good, as to one accession. */
export function worklistPage({ api, main, title }, fixed = {}) {
  const search = { q: "", filter: "All", pages: [] };
  let [page, problem, vocabulary, timer] = [];
  let [turn, aimedAt] = [0, -Infinity];

  const query = (more) =>
    new URLSearchParams([
      ...Object.entries({ ...fixed, q: search.q, ...more }),
      ...FILTERS[search.filter].map((s) => ["state", s]),
    ]);

  async function load(change) {
    clearTimeout(timer);
    Object.assign(search, change);
    const mine = ++turn;
    try {
      vocabulary ??= await api.get("/vocabulary");
      const answer = await api.get(`/studies?${query({ after: search.pages.at(-1) ?? "" })}`);
      if (mine === turn && (change || performance.now() > aimedAt + AIMING_MS)) page = answer;
      problem = null;
    } catch (error) {
      problem = error.message;
    }
    if (mine !== turn) return;
    draw();
    timer = setTimeout(load, REFRESH_MS);
  }

  function draw() {
    const filter = (name) =>
      button(name, () => load({ filter: name, pages: [] }), { "aria-pressed": name === search.filter });
    const oninput = (event) => load({ q: event.target.value, pages: [] });
    const onkeydown = (event) => event.key === "Enter" && main.querySelector("tbody a")?.focus();
    const label = "Search by name, patient ID or accession";
    render(
      main,
      h(
        "div.worklist",
        h(
          "div.tools",
          h("input", {
            type: "search",
            placeholder: label,
            "aria-label": label,
            autofocus: true,
            maxlength: 256,
            oninput,
            onkeydown,
          }),
          h("div.chips", { role: "group", "aria-label": "State" }, Object.keys(FILTERS).map(filter)),
          h("a.button", { href: api.url(`/export.csv?${query()}`) }, "Export CSV"),
        ),
        problem && h("p.problem", { role: "alert" }, `⚠ Not current. ${problem} Trying again.`),
        page && (page.studies.length ? table(page.studies, vocabulary) : h("p.empty", emptiness())),
        h(
          "div.buttons",
          search.pages.length > 0 && button("Newer", () => load({ pages: search.pages.slice(0, -1) })),
          page?.next && button("Older", () => load({ pages: [...search.pages, page.next] })),
        ),
      ),
    );
  }

  function emptiness() {
    if (search.q || search.filter !== "All") return "No study matches.";
    return `${fixed.accession ? "thyrad has not received this study." : "No studies yet."} What the PACS sends appears here by itself.`;
  }

  render(title, h("h1", fixed.accession ? `Accession ${fixed.accession}` : "Worklist"));
  main.replaceChildren();
  main.onpointermove = (event) => event.target.closest("tbody") && (aimedAt = performance.now());
  draw();
  load({});
  return () => (turn++, clearTimeout(timer));
}

function table(studies, vocabulary) {
  const onkeydown = (event) => {
    const row = event.target.closest("tr");
    const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[event.key];
    if (!next) return;
    event.preventDefault();
    next.querySelector("a").focus();
  };
  const headings = ["Patient", "Study", "Actions", "State", "Changed"].map((name) =>
    h("th", { scope: "col" }, name),
  );
  return h(
    "table",
    h("thead", h("tr", headings)),
    h(
      "tbody",
      { onkeydown },
      studies.map((study) => row(study, vocabulary)),
    ),
  );
}

function row(study, vocabulary) {
  const nodule = ({ label, site, action, provisional }) =>
    h(
      `li.${action}`,
      h(
        "span.action",
        h("span.sign", { "aria-hidden": true }, actionSign(action)),
        h("b", vocabulary.actions[action]),
      ),
      provisional && h("span.tag", "Provisional"),
      h("span.note", dotted(label, SITES[site])),
    );
  return h(
    "tr",
    { "data-key": study.study_uid },
    h(
      "td",
      h("a", { href: path`/studies/${study.study_uid}` }, h("bdi", personName(study.patient.name))),
      h("p.note", study.patient.id),
    ),
    h("td", study.accession, h("p.note", dotted(day(study.date), study.description))),
    h("td", h("ul", byLabel(study.nodules).map(nodule))),
    h("td", stateBadge(study.state), h("p.note", study.reason)),
    h("td", h("time", moment(study.updated_at))),
  );
}
