// Debian's build of Chart.js is a plain script. npm's copy of the same version gives its types, and nothing else.
interface Window {
  Chart: typeof import("chart.js").Chart;
}
