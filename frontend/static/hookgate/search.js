// What may be a secret is posted, so that it reaches no address. The server tells whether it is one.
document.addEventListener("submit", (event) => {
  const search = event.target;
  if (!search.dataset.post || !/\S{12}/.test(search.elements.q.value)) return;
  event.preventDefault();
  const form = Object.assign(document.createElement("form"), {
    method: "post",
    action: search.dataset.post,
    hidden: true,
  });
  const more = { list: search.dataset.list, csrfmiddlewaretoken: search.dataset.csrf };
  for (const [name, value] of [...new FormData(search), ...Object.entries(more)]) {
    form.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
  }
  document.body.append(form);
  form.submit();
  form.remove();
});
