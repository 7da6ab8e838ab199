document.getElementById("filter")?.addEventListener("input", (event) => {
  const wanted = event.target.value.toLowerCase();
  for (const finding of document.querySelectorAll(".finding"))
    finding.hidden = !finding.textContent.toLowerCase().includes(wanted);
});

// A link may lead into something that is folded.
function unfoldTarget() {
  const target = document.getElementById(location.hash.slice(1));
  for (let node = target; node; node = node.parentElement)
    if (node.tagName === "DETAILS") node.open = true;
  target?.scrollIntoView();
}
addEventListener("hashchange", unfoldTarget);
unfoldTarget();
