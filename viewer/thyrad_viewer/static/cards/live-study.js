// One study, kept current, and the reader's changes to it in the order in which they were made.

import { path } from "../api.js";

export const PATIENT = "";

const IDLE_MS = 2000;
const SOONEST_MS = 60;

export class LiveStudy {
  study = null;
  problem = null; // why the study could not be fetched
  vocabulary = null;

  #api;
  #path;
  #onChange;
  #timer;
  #stopped = false;
  #wait = SOONEST_MS;
  #queue = Promise.resolve();
  #unsent = []; // changes that have been made on the screen, and not yet answered
  #turn = 0; // raised by each change, so that a fetch which began before it is dropped

  constructor(api, studyUid, onChange) {
    this.#api = api;
    this.#path = path`/studies/${studyUid}`;
    this.#onChange = onChange;
    this.#poll();
  }

  stop() {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  /** Whether the results on the screen are behind the study's input. */
  get outdated() {
    const { state, revision, scored_revision } = this.study;
    return this.#unsent.length > 0 || (["queued", "failed"].includes(state) && scored_revision < revision);
  }

  get(subpath) {
    return this.#api.get(this.#path + subpath);
  }

  url(subpath) {
    return this.#api.url(this.#path + subpath);
  }

  /** A fact as it now stands: `{value, source, author}`, or undefined. */
  fact(noduleId, name) {
    const unsent = this.#unsent.findLast((change) => change.noduleId === noduleId && change.name === name);
    // A choice shows at once. Typed text is on the screen already, and must stay there if it is refused.
    const isChoice = Object.keys(this.vocabulary.facts[name].choices).length > 0;
    const entered = (isChoice && unsent) || this.study.entries[noduleId]?.facts[name];
    if (entered?.value) return { ...entered, source: "reader" };
    const nodule = this.study.nodules.find(({ id }) => id === noduleId || noduleId === PATIENT);
    const scored = nodule?.facts[name];
    return scored?.source === "reader" && this.outdated ? undefined : scored;
  }

  setFact(noduleId, name, value) {
    const subpath = noduleId === PATIENT ? "/patient/facts" : path`/nodules/${noduleId}/facts`;
    const body = { facts: { [name]: value } };
    return this.change("PATCH", subpath, body, { version: noduleId }, { noduleId, name, value });
  }

  /**
   * Sends a change. `nodules` names, for each version field of the body, the nodule that it is of.
   * The version sent is the one now on the screen, plus one for each of our own changes that goes first.
   */
  change(method, subpath, body, nodules = {}, shown = {}) {
    const earlier = [...this.#unsent];
    const seen = this.study.entries;
    const change = { ...shown, claims: Object.values(nodules), saved: false };
    const versionOf = (id) =>
      (seen[id]?.version ?? 0) + earlier.filter(({ claims, saved }) => saved && claims.includes(id)).length;
    const send = async () => {
      const versions = Object.entries(nodules).map(([key, id]) => [key, versionOf(id)]);
      try {
        const whole = body && { ...body, ...Object.fromEntries(versions) };
        this.study = await this.#api.send(method, this.#path + subpath, whole);
        change.saved = true;
      } finally {
        this.#unsent.shift();
        this.#wait = SOONEST_MS;
        this.#schedule(SOONEST_MS);
        this.#onChange();
      }
    };
    this.#unsent.push(change);
    this.#turn++;
    const sent = this.#queue.then(send);
    this.#queue = sent.catch(() => {});
    this.#onChange();
    return sent;
  }

  async #poll() {
    if (this.#unsent.length) return; // the answer to the last change schedules the next fetch
    if (document.hidden && this.study) return this.#schedule(IDLE_MS / 4);
    const turn = this.#turn;
    const before = JSON.stringify([this.study, this.problem?.message]);
    try {
      this.vocabulary ??= await this.#api.get("/vocabulary");
      const study = await this.#api.get(this.#path);
      if (turn === this.#turn) [this.study, this.problem] = [study, null];
    } catch (error) {
      this.problem = error;
      if (error.status === 404) this.study = null;
    }
    const underWay = !this.problem && ["queued", "delivering"].includes(this.study?.state);
    this.#wait = underWay ? Math.min(this.#wait * 1.2, IDLE_MS) : SOONEST_MS;
    this.#schedule(underWay ? this.#wait : IDLE_MS);
    if (!this.#stopped && before !== JSON.stringify([this.study, this.problem?.message])) this.#onChange();
  }

  #schedule(ms) {
    clearTimeout(this.#timer);
    if (!this.#stopped) this.#timer = setTimeout(() => this.#poll(), ms);
  }
}
