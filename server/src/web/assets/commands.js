// Commands on a page: each gets a Copy button, and no line breaks inside a flag.

/** Blocks that a reader pastes somewhere. In the manual, `text` and `console` blocks show output. */
const COPIED = "pre[data-command], .manual pre:has(> code[class]:not(.language-text, .language-console))";

/** Wraps each word in a span, because a browser may otherwise break a line after any hyphen. */
function keepWordsWhole(code) {
  const parts = code.textContent.split(/(\s+)/).filter(Boolean);
  const word = (text) => Object.assign(document.createElement("span"), { className: "word", textContent: text });
  code.replaceChildren(...parts.map((part) => (part.trim() ? word(part) : part)));
}

/** Prepares the commands in a page, or in a part that is about to be shown. */
export function prepareCommands(page) {
  page.querySelectorAll("pre[data-command], :not(pre, a) > code").forEach(keepWordsWhole);
  for (const block of page.querySelectorAll(COPIED)) {
    const box = Object.assign(document.createElement("div"), { className: "command" });
    const button = Object.assign(document.createElement("button"), { className: "copy", type: "button", textContent: "Copy" });
    button.setAttribute("aria-live", "polite");
    block.replaceWith(box);
    box.append(block, button);
  }
}

/** Resolves with whether the block's text is on the clipboard. If it is not, the text is left selected. */
async function copy(block) {
  try {
    await navigator.clipboard.writeText(block.textContent.trimEnd());
    return true;
  } catch {
    // A page that came by plain http has no `navigator.clipboard`.
    getSelection().selectAllChildren(block);
    return document.execCommand("copy");
  }
}

document.addEventListener("click", async ({ target }) => {
  if (!target.matches?.("button.copy")) return;
  target.textContent = (await copy(target.previousElementSibling)) ? "Copied" : "Selected";
  setTimeout(() => target.replaceChildren("Copy"), 2000);
});
