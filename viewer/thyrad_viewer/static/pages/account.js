// Logging in, and choosing a password.

import { h } from "../dom.js";
import { field, form, loginForm } from "../login.js";

function show(main, ...children) {
  main.replaceChildren(h("section.dialog", children));
  main.querySelector("input:not([hidden])")?.focus();
}

export async function loginPage({ api, main }, message, onDone) {
  const { has_users } = await api.get("/session/setup");
  const firstRun = [
    h("p", "Nobody can log in yet. On thyrad's machine, run this and open the link that it prints:"),
    h("pre", "thyrad users add NAME --admin"),
  ];
  const logIn = (values) => api.send("POST", "/session", values).then(onDone);
  show(main, h("h2", "Log in"), message && h("p.problem", message), has_users ? loginForm(logIn) : firstRun);
}

export function accountPage({ api, caller, main }) {
  const save = async ({ again, ...passwords }) => {
    if (again !== passwords.new) throw new Error("The two new passwords differ.");
    await api.send("PUT", "/session/password", passwords);
    location.assign("/");
  };
  const secret = (name, autocomplete) => ({ name, type: "password", autocomplete });
  show(
    main,
    h("h2", `Choose a password for ${caller.name}`),
    form(
      save,
      "Save",
      h("input", { hidden: true, autocomplete: "username", value: caller.name }), // for password managers
      caller.has_password && field("Current password", secret("current", "current-password")),
      field("New password, of 12 characters or more", secret("new", "new-password")),
      field("New password again", secret("again", "new-password")),
    ),
  );
}
