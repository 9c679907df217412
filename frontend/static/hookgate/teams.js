// The box in the table's head ticks every team, and shows whether all are ticked.
const every = document.getElementById("every-team");
const boxes = [...document.querySelectorAll('input[name="teams"]')];
every?.form.addEventListener("change", ({ target }) => {
  if (target === every) boxes.forEach((box) => (box.checked = every.checked));
  every.checked = boxes.every((box) => box.checked);
  every.indeterminate = !every.checked && boxes.some((box) => box.checked);
});
