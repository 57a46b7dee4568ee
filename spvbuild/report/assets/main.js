// Unpacks the data, and draws the sections again whenever a filter changes.

const byId = (id) => document.getElementById(id);

function unpack({ columns, rows, shared, steps }) {
  const allSteps = steps.map(([kind, origin, seconds]) => ({ kind, origin, seconds }));
  return rows.map((row) => {
    const output = Object.fromEntries(columns.map((column, index) => [column, shared[row[index]]]));
    output.defines = output.defines.map((number) => shared[number]);
    output.steps = output.steps.map((number) => allSteps[number]);
    output.text = [output.path, output.source, ...output.defines].join(" ");
    return output;
  });
}

const data = JSON.parse(byId("data").textContent);
const everyOutput = unpack(data.outputs);
const CHOICES = ["target", "stage", "status"];
const SECTIONS = [
  ["Overview", overview, true],
  ["Changes", changes, data.comparisons.length],
  ["Size", size, true],
  ["Shaders", shaders, true],
  ["Time", time, true],
  ["Variants", variants, data.axes.length],
  ["Devices", devices, true],
  ["Cache", cache, true],
  ["Messages", messages, everyOutput.some((output) => output.messages.length)],
].filter(([, , hasContent]) => hasContent);

function drawSections() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const wants = { text: (text) => words.every((word) => text.toLowerCase().includes(word)) };
  for (const field of CHOICES) {
    const chosen = byId(field).value;
    wants[field] = (value) => !chosen || value === chosen;
  }
  const outputs = everyOutput.filter((output) => wants.text(output.text) && CHOICES.every((field) => wants[field](output[field])));
  const section = ([title, draw]) =>
    having(element("section", element("h2", title), ...draw({ data, outputs, wants })), { id: title.toLowerCase() });
  document.querySelector("main").replaceChildren(...SECTIONS.map(section));
}

document.title = `${data.project}: shader report`;
byId("project").append(data.project);
byId("written").append(`Written ${moment(data.time)} by spvbuild ${data.version}`);
document.querySelector("nav").append(...SECTIONS.map(([title]) => having(element("a", title), { href: `#${title.toLowerCase()}` })));
for (const field of CHOICES) {
  const values = new Set(everyOutput.map((output) => output[field]).filter(Boolean));
  byId(field).append(...[...values].sort(names.compare).map((value) => new Option(value, value)));
}
byId("filters").oninput = drawSections;
drawSections();
