// Teaching assistants in the console: the admin's forms for their tokens, and what their own screens leave out.

import { askJson } from "./admin.js";
import { showDialog, showError } from "./dialog.js";
import { prepareCommands } from "./commands.js";
import { element } from "./page.js";

function copyable(text) {
  const box = element("div", {}, element("pre", { tabIndex: 0 }, text));
  box.firstChild.dataset.command = "";
  prepareCommands(box);
  return box;
}

/** Adds or revokes the assistant that a form names. Resolves with whether it has. */
export async function changeAssistant(form, title) {
  const { add, revoke } = Object.fromEntries(new FormData(form));
  if (revoke && !(await showDialog(title, [element("p", {}, `The token of ${revoke} will stop working at once.`)], "Confirm"))) return false;
  try {
    const { token } = await askJson("/assistants", { add, revoke });
    const advice = element("p", {}, `Give this token to ${add}. It is not shown again.`);
    if (token) await showDialog("Done", [advice, copyable(token)]);
    return true;
  } catch (error) {
    await showError(title, error);
    return false;
  }
}

/** Removes from an assistant's screen what the server would refuse. */
export function withoutRefusedForms(screen) {
  const allowed = screen.querySelector("[data-allowed-actions]")?.dataset.allowedActions.split(" ");
  if (!allowed) return screen;
  const forms = [...screen.querySelectorAll("form[data-action]")].filter((form) => !allowed.includes(form.dataset.action));
  const others = screen.querySelectorAll('form[data-file="import"]:not(:has([name="entrant"])), #finals');
  for (const refused of [...forms, ...others]) (refused.closest("details") ?? refused).remove();
  for (const card of screen.querySelectorAll(".card:has(> h2:only-child)")) card.remove();
  return screen;
}
