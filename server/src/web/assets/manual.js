// A page of the manual. On a wide screen, its list of sections stays open beside the text.

import "./page.js";

const sections = document.querySelector(".manual nav details");
if (sections) sections.open = matchMedia("(min-width: 70rem)").matches;
