// The login form, for thyrad's pages and for the panel in a viewer.

import { h, submitted } from "./dom.js";

export function field(label, attributes) {
  return h("label.field", label, h("input", { required: true, ...attributes }));
}

/** A form that shows why `send` failed. */
export function form(send, action, ...fields) {
  const onsubmit = submitted(async (values, element) => {
    const problem = element.querySelector("[role=alert]");
    problem.textContent = "";
    await send(values).catch((error) => (problem.textContent = error.message));
  });
  return h(
    "form.stack",
    { onsubmit },
    fields,
    h("p.problem", { role: "alert" }),
    h("button.primary", action),
  );
}

export function loginForm(send) {
  return form(
    send,
    "Log in",
    field("Name", { name: "name", autocomplete: "username", autocapitalize: "none" }),
    field("Password", { name: "password", type: "password", autocomplete: "current-password" }),
  );
}
