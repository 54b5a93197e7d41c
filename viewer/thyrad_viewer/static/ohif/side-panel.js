// thyrad's side panel in OHIF: a login, then the cards of whichever study the active viewport shows.

import { Api } from "../api.js";
import { Panel } from "../cards/panel.js";
import { button, h, render } from "../dom.js";
import { loginForm } from "../login.js";
import { day, dotted, personName } from "../words.js";
import { Viewports } from "./viewports.js";

const TOKEN_KEY = "thyrad.token";

export class SidePanel {
  element = h("div");

  #managers;
  #api = new Api();
  #heading = h("header");
  #body = h("section.panel");
  #caller = null;
  #open = null; // {studyUid, viewer}
  #subscriptions;

  constructor(managers, { token } = {}) {
    this.#managers = managers;
    this.#api.token = sessionStorage.getItem(TOKEN_KEY) ?? token;
    const sheet = (name) =>
      h("link", { rel: "stylesheet", crossorigin: true, href: new URL(name, import.meta.url) });
    // A shadow root keeps OHIF's styles and ours apart.
    const shadow = this.element.attachShadow({ mode: "open" });
    shadow.append(
      sheet("../cards/cards.css"),
      sheet("side-panel.css"),
      h("div.thyrad", this.#heading, this.#body),
    );
    // Typing in the cards must not set off OHIF's hotkeys.
    for (const type of ["keydown", "keypress", "keyup"])
      shadow.addEventListener(type, (event) => event.stopPropagation());
    const { viewportGridService } = managers.servicesManager.services;
    const { ACTIVE_VIEWPORT_ID_CHANGED, GRID_STATE_CHANGED, VIEWPORTS_READY } = viewportGridService.EVENTS;
    // These events come before the grid's new state can be read.
    const follow = () => setTimeout(() => this.#followViewport());
    this.#subscriptions = [ACTIVE_VIEWPORT_ID_CHANGED, GRID_STATE_CHANGED, VIEWPORTS_READY].map((event) =>
      viewportGridService.subscribe(event, follow),
    );
    this.#start();
  }

  close() {
    this.#subscriptions.forEach(({ unsubscribe }) => unsubscribe());
    this.#caller = null;
    this.#closeStudy();
  }

  async #start() {
    this.#api.onLoggedOut = () => this.#askForLogin();
    if (!this.#api.token) return this.#askForLogin();
    try {
      this.#caller = await this.#api.get("/session");
      this.#followViewport();
    } catch (error) {
      if (error.status !== 401)
        this.#body.replaceChildren(
          h(
            "div.stack",
            h("p.problem", error.message),
            button("Try again", () => this.#start()),
          ),
        );
    }
  }

  #askForLogin() {
    sessionStorage.removeItem(TOKEN_KEY);
    this.#api.token = this.#caller = null;
    this.#closeStudy();
    const logIn = async (values) => {
      this.#api.token = (await this.#api.send("POST", "/session/token", values)).token;
      sessionStorage.setItem(TOKEN_KEY, this.#api.token);
      await this.#start();
    };
    render(this.#heading, h("b", "Log in to thyrad"));
    this.#body.replaceChildren(loginForm(logIn));
  }

  #followViewport() {
    const { viewportGridService, displaySetService } = this.#managers.servicesManager.services;
    const [shown] =
      viewportGridService.getDisplaySetsUIDsForViewport(viewportGridService.getActiveViewportId()) ?? [];
    const studyUid = shown && displaySetService.getDisplaySetByUID(shown)?.StudyInstanceUID;
    if (!this.#caller || !studyUid || studyUid === this.#open?.studyUid) return;
    this.#closeStudy();
    const viewer = new Viewports(this.#managers, studyUid);
    const onChange = (study) => this.#name(study);
    viewer.panel = new Panel(this.#body, {
      api: this.#api,
      studyUid,
      caller: this.#caller,
      viewer,
      onChange,
    });
    this.#open = { studyUid, viewer };
    this.#name(null);
  }

  /** OHIF may show earlier studies beside the current one, so the panel says which one it is about. */
  #name(study) {
    const logOut = () => this.#api.send("DELETE", "/session").finally(() => this.#askForLogin());
    render(
      this.#heading,
      h(
        "span",
        study && [h("bdi", personName(study.patient.name)), " · ", dotted(study.accession, day(study.date))],
      ),
      !this.#caller.program && button("Log out", logOut, { title: `Logged in as ${this.#caller.name}` }),
    );
  }

  #closeStudy() {
    this.#open?.viewer.panel.close();
    this.#open?.viewer.close();
    this.#open = null;
  }
}
