// A layered layout of nested boxes. Each open box is laid out by itself, from the inside out. An edge that crosses its
// border goes through a port, and all edges from one source share one line for as long as they can.
//
// A box has a `width`, a `parent`, and either a `height` or `children`. It gets `x` and `y` within its parent, and an
// open one also its size and `segments`.
"use strict";

const spacing = {side: 14, title: 14, layer: 20, box: 18, line: 9};
const outside = Symbol("outside");

/** Notes in each open box on its way which child an edge comes from, and which it goes to. */
function route(source, target) {
    const note = (box, from, to) => {
        box.signals ??= new Map();
        if (!box.signals.has(source)) box.signals.set(source, {from, to: new Set()});
        box.signals.get(source).to.add(to);
    };
    const towardsSource = new Map();
    for (let box = source; box.parent; box = box.parent) towardsSource.set(box.parent, box);
    let to = target, from = source;
    for (; !towardsSource.has(to.parent); to = to.parent) note(to.parent, outside, to);
    for (; from.parent !== to.parent; from = from.parent) note(from.parent, from, outside);
    note(to.parent, from, to);
}

/** Each child goes one layer below its lowest input, from 1. One without inputs goes just above its first reader. */
function assignLayers(children, signals) {
    for (const child of children) Object.assign(child, {layer: 1, waitsFor: 0, readers: [], isSource: true});
    for (const {from, to} of signals.values()) {
        for (const reader of to) {
            if (reader === outside) continue;
            reader.isSource = false;
            if (from === outside) continue;
            from.readers.push(reader);
            ++reader.waitsFor;
        }
    }
    const ready = children.filter(child => child.waitsFor === 0);
    for (const child of ready) {
        for (const reader of child.readers) {
            reader.layer = Math.max(reader.layer, child.layer + 1);
            if (--reader.waitsFor === 0) ready.push(reader);
        }
    }
    for (const child of children)
        if (child.isSource && child.readers.length) child.layer = smallest(child.readers, reader => reader.layer) - 1;
}

/** Gives the layers. The first and last hold the ports, and a line has a point in each layer that it passes. */
function connect(box) {
    const last = largest(box.children, child => child.layer) + 1;
    const layers = Array.from({length: last + 1}, () => []);
    const add = (vertex, layer) => layers[layer][layers[layer].push(Object.assign(vertex, {layer, centre: 0, above: [], below: []})) - 1];
    const point = layer => add({width: 0, height: 0, isPoint: true}, layer);
    const portOf = (vertex, ports, source) => vertex.children ? vertex[ports].get(source).centre - vertex.width / 2 : 0;
    const join = (source, from, to) => {
        const segment = {source, from, to, fromPort: portOf(from, "exits", source), toPort: portOf(to, "entries", source)};
        for (const list of [box.segments, from.below, to.above]) list.push(segment);
        return to;
    };
    Object.assign(box, {segments: [], entries: new Map(), exits: new Map()});
    for (const child of box.children) add(child, child.layer);
    for (const [source, {from, to}] of box.signals) {
        const line = [from === outside ? box.entries.set(source, point(0)).get(source) : from];
        for (const each of to) {
            const reader = each === outside ? box.exits.set(source, point(last)).get(source) : each;
            while (line.at(-1).layer < reader.layer - 1) line.push(join(source, line.at(-1), point(line.at(-1).layer + 1)));
            join(source, line[reader.layer - 1 - line[0].layer], reader);
        }
    }
    return layers;
}

/** Puts the vertices as near to their `wish` as their order allows: those that would collide move as one block. */
function pack(layer) {
    const blocks = [];
    let shift = 0;
    layer.forEach((vertex, i) => {
        const left = layer[i - 1];
        if (left) shift += (left.width + vertex.width) / 2 + (left.isPoint && vertex.isPoint ? spacing.line : spacing.box);
        vertex.shift = shift;
        const weight = vertex.isPoint ? 1 : 8;
        let block = {first: i, weight, moment: weight * (vertex.wish - shift)};
        while (blocks.length && blocks.at(-1).moment / blocks.at(-1).weight > block.moment / block.weight) {
            const other = blocks.pop();
            block = {first: other.first, weight: other.weight + block.weight, moment: other.moment + block.moment};
        }
        blocks.push(block);
    });
    blocks.forEach((block, i) => {
        for (const vertex of layer.slice(block.first, blocks[i + 1]?.first)) vertex.centre = block.moment / block.weight + vertex.shift;
    });
}

/** Sweeps down and up. Each vertex wishes to be in line with its neighbours, and with boxes rather than with lines. */
function placeAcross(layers) {
    for (const isDown of [true, false, true, false, true]) {
        for (const layer of isDown ? layers : [...layers].reverse()) {
            for (const vertex of layer) {
                const pulls = isDown ? vertex.above.map(each => [each.from, each.fromPort - each.toPort])
                                     : vertex.below.map(each => [each.to, each.toPort - each.fromPort]);
                const alike = pulls.filter(([other]) => other.isPoint === vertex.isPoint), felt = alike.length ? alike : pulls;
                vertex.wish = felt.length ? sum(felt, ([other, offset]) => other.centre + offset) / felt.length : vertex.centre;
            }
            layer.sort((a, b) => Math.abs(a.wish - b.wish) < 1 ? a.centre - b.centre : a.wish - b.wish);
            pack(layer);
        }
    }
}

/** Several edges into a closed box arrive side by side. */
function spreadArrivals(box) {
    const arrivals = box.above.sort((a, b) => a.from.centre + a.fromPort - b.from.centre - b.fromPort);
    const step = Math.min(16, (box.width - 20) / arrivals.length);
    arrivals.forEach((segment, i) => segment.toPort = (i - (arrivals.length - 1) / 2) * step);
}

function arrange(box) {
    box.signals ??= new Map();
    for (const child of box.children) if (child.children) arrange(child);
    assignLayers(box.children, box.signals);
    const layers = connect(box), vertices = layers.flat();
    placeAcross(layers);
    // Otherwise a chain of like modules would drift to one side.
    if (layers[0].length === 1 && layers.at(-1).length === 1) layers[0][0].centre = layers.at(-1)[0].centre;
    for (const child of box.children) if (!child.children) spreadArrivals(child);

    const left = smallest(vertices, each => each.centre - each.width / 2);
    const span = vertices.length ? largest(vertices, each => each.centre + each.width / 2 - left) : 0;
    box.width = Math.max(box.width, span + 2 * spacing.side);
    for (const vertex of vertices) vertex.centre += (box.width - span) / 2 - left;
    let top = 0;
    layers.forEach((layer, i) => {
        const slant = largest(layer.flatMap(each => each.above), each => Math.abs(each.from.centre + each.fromPort - each.to.centre - each.toPort));
        if (i > 0) top += (i < layers.length - 1 ? spacing.layer : spacing.side) + Math.min(50, slant / 10);
        const bottom = top + largest(layer, each => each.height, i === 0 ? spacing.title : 0);
        for (const vertex of layer) Object.assign(vertex, {x: vertex.centre - vertex.width / 2, y: top, bottom});
        top = bottom;
    });
    box.height = top;
}

/** Edges are pairs of closed boxes, and make no cycle at any level. */
function layOut(root, edges) {
    for (const [source, target] of edges) route(source, target);
    arrange(root);
}

/** An SVG path within the segment's box: straight down to the end of its layer, and then a curve to the next. */
function pathOf({from, to, fromPort, toPort}) {
    const x = from.centre + fromPort, end = to.centre + toPort, middle = (from.bottom + to.y) / 2;
    const curve = `M${x},${from.y + from.height}V${from.bottom}C${x},${middle} ${end},${middle} ${end},`;
    return to.isPoint || to.children ? curve + to.y : `${curve}${to.y - 4}v4`;
}
