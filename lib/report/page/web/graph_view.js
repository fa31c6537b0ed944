// The graph, drawn. The address says which modules are open: those of `unfold`, but for the numbers in `toggle`.
"use strict";

const letterWidth = 6.7, lineHeight = 14, mostLetters = 44;

/** A node without a name goes by its module. The end of either says the most. */
function unitLines({nodes, lead, call}) {
    const whole = lead.name || lead.path, name = whole.length > mostLetters ? "…" + whole.slice(1 - mostLetters) : whole;
    const time = call?.measured && ` · ${timeText(call.measured.ms)}`;
    return [nodes.map(node => node.opcode).join(" + "), name, nodes.at(-1).type + (time || "")].filter(Boolean);
}

function foldedLines({name, units}) {
    const calls = units.filter(unit => unit.call), time = sum(calls, unit => unit.call.measured?.ms ?? 0);
    const size = calls.length ? countText(calls.length, "kernel call") : countText(units.length, "node");
    return [`▸ ${name}`, time ? `${size} · ${timeText(time)}` : size];
}

/** Gives the root box, laid out, and the closed box that shows each unit. */
function boxesOf(tree, open) {
    const boxOf = new Map();
    const make = (item, parent) => {
        const box = {item, parent};
        const lines = open.has(item) ? [`▾ ${item.name}`] : item.children ? foldedLines(item) : unitLines(item);
        box.lines = lines.map(line => shortened(line, mostLetters));
        box.width = Math.max(120, largest(box.lines, line => line.length) * letterWidth + 22);
        if (open.has(item)) return Object.assign(box, {children: item.children.map(child => make(child, box))});
        for (const unit of item.units ?? [item]) boxOf.set(unit, box);
        return Object.assign(box, {height: lines.length * lineHeight + 10});
    };
    const root = make(tree.root);
    const edges = tree.units.flatMap(unit => [...unit.inputs].map(input => [boxOf.get(input), boxOf.get(unit)]));
    layOut(root, edges.filter(([source, target]) => source !== target));
    return {root, boxOf};
}

/** `view` has the `chosen` box, and gives the address that a click on an item leads to. */
function drawBox(box, view) {
    const {item, width, height} = box, transform = box.parent && `translate(${box.x},${box.y})`;
    const anchor = (kind, ...content) => svg("a", {class: kind, "data-module": item.number, href: view.hrefOf(item)},
        svg("title", {}, item.children ? item.path : item.nodes.map(node => `${nodeLabel(node)} ${node.name}`).join("\n")), content);
    if (!box.children) {
        const lines = box.lines.map((line, i) =>
            svg("text", {x: width / 2, y: 16 + i * lineHeight, "text-anchor": "middle", class: i ? "quiet" : "title"}, line));
        const kind = `${item.children ? "folded" : "unit " + item.lead.kind} ${box === view.chosen ? "chosen" : ""}`;
        return svg("g", {transform}, anchor(kind,
            item.children && svg("rect", {class: "shape", x: 3, y: 3, width, height, rx: 6}),
            svg("rect", {class: "shape", width, height, rx: 6}), lines));
    }
    const edges = box.segments.map(segment => svg("path", {
        class: segment.source === view.chosen ? "edge chosen" : "edge", d: pathOf(segment),
        "marker-end": !segment.to.isPoint && !segment.to.children && "url(#arrow)"}));
    return svg("g", {transform},
        box.parent && svg("rect", {class: "cluster", width, height, rx: 9}), edges,
        box.parent && anchor("unfolded", svg("rect", {width, height: 22, fill: "transparent"}), svg("text", {x: 8, y: 15, class: "title"}, box.lines[0])),
        box.children.map(child => drawBox(child, view)));
}

function drawing(root, view, zoom) {
    const arrow = svg("marker", {id: "arrow", viewBox: "0 0 6 6", refX: 6, refY: 3, markerWidth: 7, markerHeight: 7, markerUnits: "userSpaceOnUse", orient: "auto"},
        svg("path", {class: "arrow", d: "M0,0L6,3L0,6z"}));
    return svg("svg", {class: "drawing", viewBox: `0 0 ${root.width} ${root.height}`, width: root.width * zoom, height: root.height * zoom},
        svg("defs", {}, arrow), drawBox(root, view));
}

/** A constant is not drawn, so the first node that needs it stands for it. */
function unitShowing(tree, node) {
    while (node && !tree.byNode.has(node)) node = node.readers[0];
    return tree.byNode.get(node);
}

/** Which modules are open, and `stateWith(module)`, which says so with that one toggled. */
function folding(tree, state, unit) {
    const isUsuallyOpen = module => state.unfold === "all" || (state.unfold === "none" ? module.parent === tree.root : tree.usuallyOpen.has(module));
    const toggled = new Set((state.toggle ?? "").split("-"));
    const open = new Set(tree.modules.filter(module => isUsuallyOpen(module) !== toggled.has(String(module.number)))).add(tree.root);
    for (let module = unit?.parent; module; module = module.parent) open.add(module);
    const unusual = tree.modules.filter(module => module !== tree.root && open.has(module) !== isUsuallyOpen(module));
    const stateWith = module => {
        const now = !module ? unusual : unusual.includes(module) ? unusual.filter(each => each !== module) : [...unusual, module];
        return {unfold: state.unfold, toggle: now.map(each => each.number).join("-")};
    };
    return {open, stateWith};
}

function regionChooser(graph, region) {
    const regions = [...graph.entrypoints.map(each => [each.region, each.name]),
                     ...graph.nodes.flatMap(node => (node.regions ?? []).map((each, i) => [each, `${nodeLabel(node)}, region ${i}`]))];
    const change = event => location.assign(address("graph", {stage: graph.stage, region: event.target.value}));
    return regions.length > 1 && html("select", {change, "aria-label": "Entrypoint or region"},
        regions.map(([value, name]) => html("option", {value, selected: value === region}, name)));
}

/** A module that is folded or unfolded stays under the pointer. */
function holdInPlace(event) {
    const number = event.target.closest("[data-module]")?.dataset.module;
    if (number === undefined) return;
    const topOf = () => document.querySelector(`[data-module="${number}"]`)?.getBoundingClientRect().top, top = topOf();
    addEventListener("hashchange", () => document.querySelector(".body").scrollBy(0, topOf() - top), {once: true});
}

function graphSummary(graph, tree) {
    const nodes = tree.units.flatMap(unit => unit.nodes), calls = tree.units.filter(unit => unit.call).length;
    const opcodes = [...grouped(nodes, node => node.opcode)].sort((a, b) => b[1].length - a[1].length);
    return [
        html("h2", {}, countText(nodes.length, "node"), calls > 0 && ` in ${countText(calls, "kernel call")}`),
        html("p", {class: "quiet"}, "Click a module to fold or unfold it, and a node for its details. Constants are not drawn."),
        table(["Operator", "#Nodes"], opcodes.map(([opcode, all]) =>
            ({href: address("search", {q: opcode}), cells: [chip(opcode, all[0].kind), all.length]}))),
    ];
}

function graphView(state) {
    const stage = state.stage === "load" ? "load" : "final", graph = graphAt(stage);
    if (!graph?.entrypoints.length) return notice("The build ended before it had a graph.");
    const node = graph.byId.get(Number(state.node));
    const region = (node ?? graph.nodes.find(each => String(each.region) === state.region) ?? graph.entrypoints[0]).region;
    const tree = moduleTree(graph, region), unit = unitShowing(tree, node), {open, stateWith} = folding(tree, state, unit);
    const zoom = Math.min(2, Math.max(0.1, Number(state.zoom) || 1));
    const here = {stage, region: region || undefined, zoom: state.zoom, ...stateWith(), node: node?.id};
    const at = changes => address("graph", {...here, ...changes});
    const hrefOf = item => item.children ? at({...stateWith(item), node: item.units.includes(unit) ? undefined : node?.id}) : at({node: item.lead.id});
    const {root, boxOf} = boxesOf(tree, open);
    return [
        html("div", {class: "column"},
            html("div", {class: "head toolbar"},
                choices([["load", "At load"], ["final", "Final"]], stage, each => address("graph", {stage: each})),
                regionChooser(graph, region),
                choices([["none", "Fold all"], ["all", "Unfold all"]], !here.toggle && state.unfold, unfold => at({unfold, toggle: "", node: undefined})),
                choices([[zoom / 1.4, "−"], [1, `${Math.round(100 * zoom)}%`], [zoom * 1.4, "+"]], null, each => at({zoom: each.toFixed(2)})),
                legend()),
            html("div", {class: "body", "data-place": `graph ${stage} ${region}`, "data-zoom": zoom, click: holdInPlace},
                drawing(root, {chosen: boxOf.get(unit), hrefOf}, zoom))),
        html("aside", {class: "details"}, node ? nodeDetails(graph, node, each => at({node: each.id})) : graphSummary(graph, tree)),
    ];
}
