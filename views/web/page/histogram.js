const BINS_PER_DOUBLING = 4;

/** The bins that these functions' calls fall in. @param {FunctionData[]} functions */
function binRange(functions) {
  let [first, end] = [Infinity, 0];
  for (const func of functions)
    for (const statistics of func.statistics) {
      if (!statistics?.histogram.length || func.kind === "mark" || func.kind === "counter") continue;
      first = Math.min(first, statistics.histogram[0]);
      end = Math.max(end, statistics.histogram[0] + statistics.histogram.length - 1);
    }
  return { first: Math.min(first, end) - 2, end: end + 2 };
}

/**
 * Durations run from left to right on a log scale. Heights are square roots, so that a rare slow call shows.
 * With two traces, the first is grey.
 * @param {FunctionData} func @param {{first: number, end: number}} range @param {Focus} focus
 * @param {{width: number, height: number, hasAxis: boolean}} size
 */
function drawHistogram(func, range, { palette, data }, { width, height, hasAxis }) {
  const canvas = element("canvas");
  const pen = prepareCanvas(canvas, width, height);
  const base = height - (hasAxis ? 16 : 1);
  const x = (/** @type {number} */ bin) =>
    Math.round(((bin - range.first) * width) / (range.end - range.first));
  pen.fillStyle = palette.rule;
  pen.fillRect(0, base, width, 1);
  data.traces.forEach((_, trace) => {
    const [first, ...counts] = func.statistics[trace]?.histogram ?? [];
    const most = Math.max(...counts);
    pen.fillStyle = trace === data.traces.length - 1 ? palette.accent : palette.faint;
    pen.globalAlpha = data.traces.length > 1 ? 0.65 : 1;
    counts.forEach((count, index) => {
      const tall = count && Math.max(2, Math.round(base * Math.sqrt(count / most)));
      const wide = x(first + index + 1) - x(first + index);
      pen.fillRect(x(first + index), base - tall, wide > 3 ? wide - 1 : Math.max(wide, 1), tall);
    });
  });
  if (!hasAxis) return canvas;
  pen.globalAlpha = 1;
  pen.fillStyle = palette.faint;
  const factors = range.end - range.first < 7 * BINS_PER_DOUBLING ? [1, 2, 5] : [1];
  for (let power = 1, free = 0; power < 1e15; power *= 10)
    for (const time of factors.map((factor) => factor * power)) {
      const [at, label] = [x(BINS_PER_DOUBLING * Math.log2(time)), formatInstant(time, time)];
      const half = pen.measureText(label).width / 2;
      if (at - half < free || at + half > width) continue;
      pen.fillRect(at, base, 1, 3);
      pen.fillText(label, at - half, base + 10);
      free = at + half + 8;
    }
  return canvas;
}
