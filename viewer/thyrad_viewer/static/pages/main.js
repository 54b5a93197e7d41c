// Shows the page that the address names, once its reader is logged in.

import { Api, path } from "../api.js";
import { button, h, render } from "../dom.js";
import { accountPage, loginPage } from "./account.js";
import { studyPage } from "./study.js";
import { worklistPage } from "./worklist.js";

const [main, title, menu] = ["main", "#title", "nav"].map((selector) => document.querySelector(selector));
const api = new Api();

async function start(message) {
  api.onLoggedOut = () => {};
  const caller = await api
    .get("/session")
    .catch((error) => (error.status === 401 ? null : Promise.reject(error)));
  if (!caller) return loginPage({ api, main }, message, () => start());
  const logOut = () => api.send("DELETE", "/session").then(() => location.assign("/"));
  render(
    menu,
    h("a", { href: "/account", title: "Change your password" }, caller.name),
    button("Log out", logOut),
  );
  const close = await open({ api, caller, main, title });
  api.onLoggedOut = () => {
    close?.();
    [main, title, menu].forEach((element) => element.replaceChildren());
    start("Your login has ended.");
  };
}

async function open(context) {
  const [, page, studyUid] = location.pathname.split("/");
  if (page === "studies") return studyPage(context, decodeURIComponent(studyUid));
  if (page === "account") return accountPage(context);
  if (page !== "open") return worklistPage(context);
  const { study, accession, patient_id = "" } = Object.fromEntries(new URLSearchParams(location.search));
  if (study) return location.replace(path`/studies/${study}`);
  if (!accession) throw new Error("This link names no study. It needs ?study= or ?accession=.");
  // An accession need not be unique, and then the reader chooses.
  const { studies } = await api.get(`/studies?${new URLSearchParams({ accession, patient_id })}`);
  if (studies.length === 1) return location.replace(path`/studies/${studies[0].study_uid}`);
  return worklistPage(context, { accession, patient_id });
}

/** Logs in by the secret of a link, if the address has one. Returns why that failed. */
async function followLink() {
  const link = new URLSearchParams(location.hash.slice(1)).get("link");
  if (!link) return null;
  history.replaceState(null, "", location.pathname + location.search);
  return api.send("POST", "/session", { link }).then(
    () => null,
    (error) => error.message,
  );
}

addEventListener("hashchange", () => location.reload()); // a link pasted over its own page loads nothing anew
try {
  const refusal = await followLink();
  await (refusal ? loginPage({ api, main }, refusal, () => location.assign("/")) : start());
} catch (error) {
  main.replaceChildren(h("p.problem.empty", { role: "alert" }, error.message));
}
