// The memory plan: each buffer of a workspace as a rectangle, with time across and its offset upwards.
"use strict";

const plotArea = {left: 70, right: 985, top: 24, bottom: 580};

/** Round values from 0 to `most`, about `count` of them. */
function roundTicks(most, count) {
    const decade = 10 ** Math.floor(Math.log10(Math.max(1, most / count)));
    const step = [1, 2, 5, 10].map(factor => factor * decade).find(each => most / each <= count);
    return Array.from({length: Math.floor(most / step) + 1}, (_, i) => i * step);
}

/** An axis has a `title`, and `ticks` that are [position, label]. */
function plot(across, up, ...content) {
    const {left, right, top, bottom} = plotArea;
    return svg("svg", {class: "plot", viewBox: "0 0 1000 625"},
        across.ticks.map(([x, label]) => [svg("path", {class: "grid", d: `M${x},${top}V${bottom + 4}`}),
            svg("text", {class: "quiet", x, y: bottom + 18, "text-anchor": "middle"}, label)]),
        up.ticks.map(([y, label]) => [svg("path", {class: "grid", d: `M${left - 4},${y}H${right}`}),
            svg("text", {class: "quiet", x: left - 8, y: y + 4, "text-anchor": "end"}, label)]),
        svg("text", {x: (left + right) / 2, y: bottom + 38, "text-anchor": "middle"}, across.title),
        svg("text", {x: left - 8, y: 12, "text-anchor": "end"}, up.title), content);
}

/** The call that is running at a time, or else the last before it. */
function callAt(picture, time) {
    const {calls} = summary.functions.find(each => each.name === picture.function);
    return calls[picture.callTimes.findLastIndex(start => start <= time)];
}

const moduleOfCall = call => call && leadOf(nodesOfCall(call))?.path;

function memoryPlot(picture, chosen, hrefOf) {
    const {left, right, top, bottom} = plotArea, {blocks, callTimes} = picture;
    const end = largest([...blocks.map(block => block.last), ...callTimes], time => time + 1, 2);
    const height = largest(blocks, block => block.offset + block.bytes, 1);
    const x = time => left + (right - left) * (time - 1) / (end - 1), y = bytes => bottom - (bottom - top) * bytes / height;
    const rectangle = block => {
        const call = callAt(picture, block.first), names = block.buffers.map(buffer => buffer.name).join(", ");
        const kind = block.buffers.every(buffer => buffer.name.startsWith("scratch")) || !call ? "other" : kindOfCall(call);
        const box = {x: x(block.first), y: y(block.offset + block.bytes), width: x(block.last + 1) - x(block.first),
                     height: Math.max(1, y(0) - y(block.bytes))};
        return svg("a", {href: hrefOf(block), class: `${kind} ${block === chosen ? "chosen" : ""}`},
            svg("title", {}, `${names}: ${scaledText(block.bytes, "B")}\n${moduleOfCall(call) ?? ""}`),
            svg("rect", {class: "shape", ...box}),
            box.height > 16 && box.width > 7 * names.length + 6 && svg("text", {class: "quiet", x: box.x + 4, y: box.y + 13}, names));
    };
    return plot(
        {title: "Kernel calls, in order", ticks: callTimes.length ? roundTicks(callTimes.length - 1, 14).map(call => [x(callTimes[call]), call]) : []},
        {title: "Offset", ticks: roundTicks(height, 8).map(bytes => [y(bytes), scaledText(bytes, "B")])},
        blocks.map(rectangle));
}

function blockDetails(picture, block) {
    const callFacts = call => call && [callLink(call), html("br"), quiet(`call ${call.position}, `, moduleOfCall(call))];
    return [
        html("h2", {}, block.buffers.map(buffer => buffer.name).join(", ")),
        facts([["Size", countText(block.bytes, "byte")], ["Offset", countText(block.offset, "byte")],
               ["From", callFacts(callAt(picture, block.first))], ["Until", callFacts(callAt(picture, block.last))]]),
        html("h3", {}, block.buffers.length > 1 ? "Buffers, each written over the one before" : "Buffer"),
        block.buffers.map(buffer => html("div", {}, html("code", {}, `${buffer.name}: ${buffer.type}`))),
    ];
}

function peakOfLiveBytes(blocks) {
    const changes = blocks.flatMap(block => [[block.first, block.bytes], [block.last + 0.5, -block.bytes]]);
    let live = 0;
    return largest(changes.sort((a, b) => a[0] - b[0]), ([, bytes]) => live += bytes);
}

function memoryView(state) {
    const pictures = part("memory");
    if (!pictures.length) return notice("The build ended before memory was planned.");
    const picture = pictures[Number(state.plan)] ?? pictures[0], {blocks} = picture, chosen = blocks[Number(state.block)];
    const hrefOf = block => address("memory", {plan: state.plan, block: blocks.indexOf(block)});
    const titles = pictures.map((each, i) => [i, [each.function, each.cpu, each.device === "cuda" && "GPU"].filter(Boolean).join(", ")]);
    const bounds = Object.entries(summary.bounds).map(([name, bound]) => `${name} = ${bound}`).join(", ");
    const biggest = [...blocks].sort((a, b) => b.bytes - a.bytes).slice(0, 20);
    return [
        html("div", {class: "column"},
            html("div", {class: "head"},
                html("h2", {}, `A workspace of ${scaledText(picture.sharedBytes + picture.workerBytes, "B")}`,
                    picture.workerBytes > 0 && ` for one thread, and ${scaledText(picture.workerBytes, "B")} for each further one`),
                html("p", {class: "quiet"}, `Its buffers take ${scaledText(sum(blocks, block => block.bytes), "B")} in all, `,
                    `and at most ${scaledText(peakOfLiveBytes(blocks), "B")} at once`, bounds && `, at ${shortened(bounds, 100)}`, "."),
                html("div", {class: "toolbar"},
                    pictures.length > 1 && choices(titles, pictures.indexOf(picture), plan => address("memory", {plan})),
                    html("span", {}, quiet("Written by: "), legend(), chip("scratch and others")))),
            html("div", {class: "body padded"}, blocks.length ? memoryPlot(picture, chosen, hrefOf) : notice("It holds no buffer."))),
        html("aside", {class: "details"}, chosen && blockDetails(picture, chosen), html("h3", {}, "The largest"),
            table(["Written in", "#Size"], biggest.map(block => ({href: hrefOf(block), class: block === chosen && "chosen",
                cells: [link(hrefOf(block), moduleOfCall(callAt(picture, block.first)) || block.buffers[0].name), scaledText(block.bytes, "B")]})))),
    ];
}
