// A student's own page: sends the file that is dropped or chosen, and restores a version.

import "./on-demand.js";
import { refresh } from "./page.js";

const { api } = document.getElementById("submissions").dataset;
const outcome = document.getElementById("outcome");
const drop = document.getElementById("drop");

function say(words, isError = false) {
  outcome.textContent = words;
  outcome.classList.toggle("detail", isError);
  outcome.scrollIntoView({ block: "nearest" });
}

/** Posts to the API, which answers with the version that is now the latest. `latePercent` is the penalty that the page shows for it. */
async function submit(path, { latePercent }, file) {
  const question = `This version is late. If it is the one that is graded, ${latePercent}% is taken off your total. Submit it?`;
  if (Number(latePercent) > 0 && !confirm(question)) {
    say("Nothing was submitted.");
    return;
  }
  if (file) say(`Sending ${file.name}…`);
  const query = new URLSearchParams({ file: file?.name ?? "", accept_late: latePercent });
  let answer;
  try {
    const response = await fetch(new URL(`${api}${path}?${query}`, location.origin), { method: "POST", body: file });
    answer = await response.json().catch(() => ({ error: `the server answered ${response.status}, and nothing was submitted` }));
  } catch {
    answer = { error: "the server did not answer; check your list of versions, and try again if this one is missing" };
  }
  if (answer.error) {
    say(`${answer.error}.`, true);
  } else {
    say(`Version ${answer.number} is submitted.`);
    history.replaceState(null, "", location.pathname);
  }
  await refresh(true);
}

function upload(files, isFolder = false) {
  const terms = document.getElementById("terms").dataset;
  const mostMb = Number(terms.mostMb);
  const [file] = files;
  if (isFolder || files.length > 1) {
    say("Put the files into one zip, and submit that.", true);
  } else if (file?.size > mostMb * 2 ** 20) {
    say(`The file is over the limit of ${mostMb} MB; leave out data and build output.`, true);
  } else if (file) {
    submit("/uploads", terms, file);
  }
}

function uploadChosen() {
  const input = drop.querySelector("input");
  upload([...input.files]);
  // Or the same file, once fixed, could not be chosen again.
  input.value = "";
}

if (drop) {
  drop.addEventListener("change", uploadChosen);
  // On a slow connection, a file can be chosen before this script has arrived.
  uploadChosen();
  // The whole page takes a drop, since one that missed the box would make the browser leave.
  addEventListener("dragover", (event) => {
    event.preventDefault();
    drop.classList.add("over");
  });
  addEventListener("dragleave", () => drop.classList.remove("over"));
  addEventListener("drop", (event) => {
    event.preventDefault();
    drop.classList.remove("over");
    upload(event.dataTransfer.files, event.dataTransfer.items[0]?.webkitGetAsEntry()?.isDirectory);
  });
  addEventListener("click", ({ target }) => {
    if (target.dataset.restore) submit(`/versions/${target.dataset.restore}/restore`, target.dataset);
  });
}
