// Each measured kernel call's rate against its arithmetic intensity, under the target's nominal roof.
"use strict";

function profileChooser() {
    const parsed = async file => JSON.parse(await file.text());
    const change = async ({target: {files: [file]}}) => {
        if (!file) return;
        useProfile(await parsed(file).catch(() => null));
        render();
    };
    return [html("p", {}, html("label", {}, "Profile: ", html("input", {type: "file", accept: ".json,application/json", change}))),
            profiling.fault && html("p", {class: "fault"}, profiling.fault)];
}

/** The roof is [machine, operations a second, bytes a second]. */
function roofOf(device) {
    const {cpus, gpu} = part("roofs"), {cpu, threads} = profiling.profile;
    const byThreads = cpus[summary.cpus.includes(cpu) ? cpu : summary.cpus[0]];
    return device === "cuda" ? gpu : byThreads[threads - 1] ?? byThreads.at(-1);
}

/** A call in a loop was measured over all its passes, so its intensity comes from the kernel's own counts. */
function pointOf(call) {
    const kernel = kernelsByName.get(call.kernel), dimensions = profiling.profile.dimensions ?? {}, roof = roofOf(kernel.device);
    const intensity = evaluate(kernel.operations, dimensions) / evaluate(kernel.bytes, dimensions);
    const {ms, float_operations: operations} = call.measured;
    return {call, roof, ms, intensity, rate: operations / ms * 1e3, limit: Math.min(roof[1], roof[2] * intensity)};
}

function rooflinePlot(points) {
    const {left, right, top, bottom} = plotArea, roofs = [...new Set(points.map(point => point.roof))];
    const decades = values => {
        const low = Math.floor(smallest(values, Math.log10) - 0.1), high = largest(values, Math.log10, -Infinity) + 0.25;
        const ticks = [];
        for (let power = low; power < high; ++power) ticks.push(10 ** power, 3 * 10 ** power);
        return {low: 10 ** low, high: 10 ** high, ticks: ticks.filter(tick => tick < 10 ** high), share: value => (Math.log10(value) - low) / (high - low)};
    };
    const across = decades([...points.map(point => point.intensity), ...roofs.map(([, rate, bandwidth]) => rate / bandwidth)]);
    const up = decades([...points.map(point => point.rate), ...roofs.map(([, rate]) => rate)]);
    const x = value => left + (right - left) * across.share(value), y = value => bottom - (bottom - top) * up.share(value);
    const roofLine = ([machine, rate, bandwidth]) => {
        const start = Math.max(across.low, up.low / bandwidth);
        return [svg("path", {class: "limit", d: `M${x(start)},${y(start * bandwidth)}L${x(rate / bandwidth)},${y(rate)}H${right}`}),
                svg("text", {x: x(rate / bandwidth), y: y(rate) - 8, "text-anchor": x(rate / bandwidth) > 500 ? "end" : "start"},
                    `${machine}: ${scaledText(rate, "FLOP/s")}, ${scaledText(bandwidth, "B/s")}`)];
    };
    const slowest = points[0].ms;
    const dot = ({call, ms, intensity, rate}) => svg("a", {href: callAddress(call), class: kindOfCall(call)},
        svg("title", {}, `${call.kernel}\n${moduleOfCall(call) ?? ""}\n${timeText(ms)}, ${scaledText(rate, "FLOP/s")}, ${numberText(intensity)} FLOP/B`),
        svg("circle", {class: "shape", cx: x(intensity), cy: y(rate), r: 3 + 8 * Math.sqrt(ms / slowest)}));
    return plot({title: "Operations for each byte moved", ticks: across.ticks.map(tick => [x(tick), numberText(tick)])},
                {title: "GFLOP/s", ticks: up.ticks.map(tick => [y(tick), numberText(tick / 1e9)])},
                roofs.map(roofLine), points.map(dot));
}

function rooflineView() {
    const {profile, owner} = profiling;
    if (!profile)
        return notice(html("h2", {}, "This view needs a profile"),
            html("p", {}, html("code", {}, `mlnc bench ${summary.name}.mln --profile --json > profile.json`)),
            html("p", {}, "Choose that file here, or build again with ", html("code", {}, "--dump-profile profile.json"), "."), profileChooser());
    const all = owner.calls.map(pointOf).sort((a, b) => b.ms - a.ms);
    const canPlot = ({rate, intensity}) => [rate, intensity].every(value => value > 0 && value < Infinity), points = all.filter(canPlot);
    const row = point => ({href: callAddress(point.call), cells: [[callLink(point.call), html("br"), quiet(moduleOfCall(point.call))],
        point.ms.toFixed(3), canPlot(point) ? `${Math.round(100 * point.rate / point.limit)}%` : ""]});
    return [
        html("div", {class: "column"},
            html("div", {class: "head"},
                html("h2", {}, `${owner.name}: ${timeText(sum(all, point => point.ms))} in ${countText(all.length, "kernel call")}`),
                html("p", {class: "quiet"}, "A circle's size shows its call's time. The roof is nominal, for f32 and main memory: ",
                    "a higher clock, caches and narrow types can put a call above it. ",
                    points.length < all.length && `Not drawn: ${countText(all.length - points.length, "call")} without float operations.`),
                legend()),
            html("div", {class: "body padded"}, points.length > 0 && rooflinePlot(points))),
        html("aside", {class: "details wide"}, profileChooser(), table(["Slowest calls", "#ms", "#Of roof"], all.slice(0, 50).map(row))),
    ];
}
