// The study page: the image beside the cards.

import { Panel } from "../cards/panel.js";
import { h, render } from "../dom.js";
import { day, dotted, personName } from "../words.js";
import { Stage } from "./stage.js";

export function studyPage({ api, caller, main, title }, studyUid) {
  const [picture, cards] = [
    h("section.stage", { "aria-label": "Images" }),
    h("section.panel", { "aria-label": "Nodules" }),
  ];
  main.replaceChildren(h("div.study", picture, cards));
  const stage = new Stage(picture);
  const onChange = (study) => {
    render(title, study && identity(study));
    stage.update(study);
  };
  stage.panel = new Panel(cards, { api, studyUid, caller, viewer: stage, onChange });
  return () => stage.panel.close();
}

function identity({ patient, accession, date, description }) {
  const about = dotted(
    patient.id && `ID ${patient.id}`,
    accession && `Accession ${accession}`,
    day(date),
    description,
  );
  return [h("h1", h("bdi", personName(patient.name))), h("span", about)];
}
