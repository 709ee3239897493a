// The page "Explore a convolution": one channel, drawn again whenever an option or the chosen output changes.
"use strict";

const explorer = document.getElementById("explorer");
const part = (name) => explorer.querySelector(`[data-part=${name}]`);
const range = (count) => [...Array(count).keys()];
const square = (size) => range(size).flatMap((row) => range(size).map((column) => [row, column]));

/** Fills a table, and returns its cells by row and column. */
function fill(name, rows, columns, valueAt) {
  const table = part(name);
  table.replaceChildren();
  return range(rows).map((row) => {
    const line = table.insertRow();
    return range(columns).map((column) => Object.assign(line.insertCell(), { textContent: valueAt(row, column) }));
  });
}

function draw() {
  for (const input of explorer.querySelectorAll("input")) input.labels[0].querySelector("b").textContent = input.value;
  const [H, R, pad, stride, dilation] = ["size", "filter", "pad", "stride", "dilation"].map(
    (name) => explorer.querySelector(`[name=${name}]`).valueAsNumber,
  );
  const P = Math.max(Math.floor((H + 2 * pad - dilation * (R - 1) - 1) / stride) + 1, 0);
  const taps = square(R), outputs = square(P);

  const inside = (h, w) => h >= 0 && h < H && w >= 0 && w < H;
  const pixel = (h, w) => (inside(h, w) ? h * H + w + 1 : 0);
  const weight = (r, s) => ((r + 2 * s) % 4) - 1;
  const inputCell = (output, tap) => output.map((p, axis) => p * stride - pad + tap[axis] * dilation);
  const sum = (output) => taps.reduce((total, tap) => total + pixel(...inputCell(output, tap)) * weight(...tap), 0);

  const x = fill("x", H + 2 * pad, H + 2 * pad, (h, w) => pixel(h - pad, w - pad));
  for (const [h, w] of square(H + 2 * pad)) x[h][w].classList.toggle("padding", !inside(h - pad, w - pad));
  fill("w", R, R, weight);
  const y = fill("y", P, P, (p, q) => sum([p, q]));
  const columns = fill("columns", R * R, P * P, (tap, output) => pixel(...inputCell(outputs[output], taps[tap])));
  part("line").textContent =
    `conv_forward x=1,1,${H},${H} k=1 r=${R},${R} pad=${pad},${pad} ` +
    `stride=${stride},${stride} dilation=${dilation},${dilation}`;

  function choose([p, q]) {
    const inputs = taps.map((tap) => inputCell([p, q], tap));
    const column = columns.map((row) => row[p * P + q]);
    for (const cell of explorer.querySelectorAll(".chosen")) cell.classList.remove("chosen");
    for (const cell of [y[p][q], ...column, ...inputs.map(([h, w]) => x[h + pad][w + pad])]) cell.classList.add("chosen");
    const scroller = part("columns").parentElement;
    scroller.scrollLeft = column[0].offsetLeft - scroller.clientWidth / 2;
    const terms = taps.map((tap, i) => `${pixel(...inputs[i])}·(${weight(...tap)})`);
    part("sum").textContent = `y(${p}, ${q}) = ${terms.join(" + ")} = ${sum([p, q])}`;
  }

  for (const [p, q] of outputs) {
    y[p][q].tabIndex = 0;
    for (const event of ["pointerenter", "focus"]) y[p][q].addEventListener(event, () => choose([p, q]));
  }
  if (P > 0) choose([0, 0]);
  else part("sum").textContent = "The filter is larger than the padded image, so there is no output.";
}

explorer.addEventListener("input", draw);
draw();
