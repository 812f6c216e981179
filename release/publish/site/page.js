// A page cannot know where it is served from, but the browser does.
const here = location.href.split(/[?#]/)[0].replaceAll("'", "%27");
for (const line of document.querySelectorAll("pre")) {
  const root = new URL(line.dataset.root || ".", here).href;
  line.textContent = line.textContent
    .replaceAll("URL_OF_THIS_PAGE", () => `'${here}'`)
    .replaceAll("URL_OF_THE_DESTINATION/", () => root);
}
for (const form of document.querySelectorAll("form.variants")) {
  const show = () => {
    const chosen = [...form.querySelectorAll("select")].map((one) => one.value).join("|");
    const blocks = [...form.querySelectorAll("[data-choice]")];
    for (const block of blocks) block.hidden = block.dataset.choice !== chosen;
    form.querySelector(".absent").hidden = blocks.some((block) => !block.hidden);
  };
  form.addEventListener("change", show);
  form.querySelector("fieldset").hidden = false;
  show();
}
