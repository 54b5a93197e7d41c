// What stands between a study and its report: its state, a hold, an open PET focus, input that was not used.

import { path } from "../api.js";
import { button, h } from "../dom.js";
import { SITES, capital, day, dotted, moment, personName, stateName, stateSign } from "../words.js";

export function stateBadge(state) {
  return h(
    `span.state.${state}`,
    h("span.sign", { "aria-hidden": true }, stateSign(state)),
    stateName(state),
  );
}

export function status({ live }) {
  const { state, reason } = live.study;
  if (live.problem) {
    return h(
      "p.status.lost",
      { role: "status" },
      h("b", "⚠ Not current. "),
      live.problem.message,
      " Trying again.",
    );
  }
  const updating = live.outdated && state !== "failed" && live.study.nodules.length > 0;
  const words = updating ? "The results below are being updated." : reason;
  return h("p.status", { role: "status" }, stateBadge(updating ? "queued" : state), h("span", words));
}

export function holds(panel) {
  const isAdmin = panel.caller.role === "admin";
  return panel.live.study.holds.map((hold) =>
    h(
      "section.notice.hold",
      { "data-key": hold.id },
      h("h3", hold.kind === "patient" ? "Whose study is this?" : "Which of these is the right object?"),
      h(
        "p",
        "Nothing is scored or sent until ",
        isAdmin ? "you choose. What you do not keep is set aside." : "an administrator chooses.",
      ),
      h(
        "ul",
        hold.choices.map((choice) => holdChoice(panel, hold, choice, isAdmin)),
      ),
      panel.problemAt(`hold ${hold.id}`),
    ),
  );
}

function holdChoice(panel, hold, choice, isAdmin) {
  const { name, id, issuer } = choice.patient;
  const keep = () => {
    if (!confirm(`Keep the ${choice.modality} of ${personName(name)} (${id}), and set the others aside?`))
      return;
    panel.attempt(`hold ${hold.id}`, panel.live.change("POST", `/holds/${hold.id}`, { keep: choice.id }));
  };
  const hasPicture = isAdmin && panel.viewer.sameOrigin && ["US", "PT"].includes(choice.modality);
  return h(
    "li",
    hasPicture && h("img", { src: panel.live.url(`/holds/${hold.id}/choices/${choice.id}`), alt: "" }),
    h(
      "p",
      h("b", h("bdi", personName(name))),
      " ",
      dotted(id, issuer, choice.birth_date && `born ${day(choice.birth_date)}`),
    ),
    h("p.note", `${choice.modality} from ${choice.sender}, received ${moment(choice.received_at)}`),
    isAdmin && button(hold.kind === "patient" ? "Keep this patient" : "Keep this one", keep),
  );
}

export function foci(panel) {
  const { earlier_foci, focus_links } = panel.live.study;
  const change = (focusId, method, body, versions) =>
    panel.attempt("foci", panel.live.change(method, path`/foci/${focusId}`, body, versions));
  const open = earlier_foci.filter((focus) => !focus_links.some((link) => link.focus_id === focus.nodule_id));
  const question = (focus) =>
    h(
      "section.notice",
      { "data-key": focus.nodule_id },
      h("h3", dotted(`PET focus of ${day(focus.date)}`, SITES[focus.site])),
      h("p", "Is it one of these nodules? Focal FDG uptake lowers the size for FNA."),
      h(
        "div.buttons",
        panel.nodules.map(({ id, label, site }) =>
          button(`It is ${dotted(label, SITES[site])}`, () =>
            change(focus.nodule_id, "PUT", { nodule_id: id }, { version: id }),
          ),
        ),
        button("None of them", () => change(focus.nodule_id, "PUT", { nodule_id: null })),
      ),
    );
  const answer = ({ focus_id, nodule_id, author }) => {
    const label = panel.nodules.find(({ id }) => id === nodule_id)?.label ?? "a nodule";
    const words = `${author} ${nodule_id ? `linked an earlier PET focus to ${label}` : "dismissed an earlier PET focus"}.`;
    return h(
      "p.answered",
      { "data-key": focus_id },
      words,
      button("Undo", () => change(focus_id, "DELETE")),
    );
  };
  return [open.map(question), focus_links.map(answer), panel.problemAt("foci")];
}

export function skipped({ live }) {
  const items = live.study.skipped.filter((item) => !live.study.reason.includes(item.reason));
  if (!items.length) return null;
  const line = ({ kind, label, reason }) =>
    h("li", h("b", h("bdi", label)), kind === "waiting" ? " is waiting. " : ". ", capital(reason));
  return h("section.notice.skipped", h("h3", "Not used"), h("ul", items.map(line)));
}
