// Values as a radiologist reads them. Every state and action has a sign and a word, not only a colour.

const STATES = {
  waiting: ["◌", "Waiting"],
  queued: ["◔", "Scoring"],
  held: ["■", "Held"],
  not_scored: ["∅", "Not scored"],
  scored: ["○", "Scored, not sent"],
  delivering: ["→", "Sending"],
  reported: ["✓", "Reported"],
  failed: ["✕", "Failed"],
};

const ACTION_SIGNS = {
  fna: "▲",
  fna_molecular: "▲",
  follow_up: "↻",
  no_action: "✓",
  radionuclide_scan: "◆",
  ultrasound: "◆",
  reader_review: "!",
  incomplete: "?",
};

export const ORIGINS = {
  published: "Published rule",
  derived: "Derived from published figures",
  "public-data": "Trained on public data",
  site: "Trained at this site",
  synthetic: "Synthetic: phantoms only",
};

export const SITES = { left: "Left lobe", right: "Right lobe", isthmus: "Isthmus" };

export const stateSign = (state) => STATES[state][0];
export const stateName = (state) => STATES[state][1];
export const actionSign = (code) => ACTION_SIGNS[code];

/** As the report words it: never 0% or 100%. */
export function percent(probability) {
  if (probability < 0.005) return "<1%";
  return probability > 0.995 ? ">99%" : `${Math.round(probability * 100)}%`;
}

export const rounded = (value) => String(Number(value.toPrecision(3)));
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** A DICOM person name, in each script that it is given in (PS3.5 6.2.1). */
export function personName(name) {
  const scripts = name.split("=").map((group) => {
    const [family, ...others] = group.split("^");
    return [family, others.join(" ").trim()].filter(Boolean).join(", ");
  });
  return scripts.filter(Boolean).join(" / ") || "No name";
}

export function day(date) {
  return date && new Date(date).toLocaleDateString([], { dateStyle: "medium", timeZone: "UTC" });
}

export function moment(time) {
  const today = new Date(time).toDateString() === new Date().toDateString();
  return new Date(time).toLocaleString([], { dateStyle: today ? undefined : "medium", timeStyle: "short" });
}

export function byLabel(nodules) {
  return nodules.toSorted((a, b) => a.label.localeCompare(b.label, [], { numeric: true }));
}
