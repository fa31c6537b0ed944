// One kernel: the nodes that it came from, its steps, its loops at the end, and its machine code.
"use strict";

const timeOfKernel = kernel => sum(kernel.calls, call => call.measured?.ms ?? 0);

/** With a profile, the slowest come first. */
function kernelList(kernels, chosen, tab) {
    const most = largest(kernels, timeOfKernel);
    return table(["Kernel", "#Calls", "#Steps", ...most ? ["#ms"] : []], kernels.map(kernel => {
        const href = address("kernels", {kernel: kernel.name, tab}), time = timeOfKernel(kernel);
        return {href, class: kernel === chosen && "chosen",
                cells: [link(href, kernel.name), kernel.calls.length, kernel.steps.join(", "), ...most ? [bar(time.toFixed(3), time / most)] : []]};
    }));
}

function sourceTab(kernel, state, at) {
    const call = kernel.calls[Number(state.call)] ?? kernel.calls[0], nodes = nodesOfCall(call);
    const nodeTable = (all, stage) => table(nodeHeadings,
        all.map(node => ({cells: nodeCells(node, stage)})), {class: "even"});
    const callRow = each => ({href: at({call: each.number}), class: each === call && kernel.calls.length > 1 && "chosen",
        cells: [`${each.owner.name}, call ${each.position}`, leadOf(nodesOfCall(each))?.path, each.measured?.ms.toFixed(3)]});
    return html("div", {class: "body padded"},
        html("h3", {}, "From these nodes of the model"), nodeTable(counterparts(nodes, "load"), "load"),
        html("h3", {}, "Computes these nodes of the final graph"), nodeTable(nodes, "final"),
        refusalsAround(nodes),
        html("h3", {}, "Calls"), table(["Call", "Module", profiling.profile ? "#ms" : ""], kernel.calls.map(callRow), {class: "even"}));
}

function stepsTab(kernel, schedule, state, at) {
    const step = schedule.texts[Number(state.step)] ? Number(state.step) : 0;
    const rows = ["As lowered", ...schedule.steps].map((text, i) => {
        const [, type, rest] = /^([^(]*)\(?(.*?)\)?$/s.exec(text), href = at({step: i});
        return {href, class: i === step && "chosen", cells: [i, [link(href, type), html("br"), quiet(rest)]]};
    });
    const lines = linesOf(schedule.texts, step);
    return html("div", {class: "row"},
        html("aside", {class: "steps", "data-place": `steps ${kernel.name}`}, table(["#", "Step"], rows)),
        html("div", {class: "body"}, step ? diffView(linesOf(schedule.texts, step - 1), lines, 12) : codeView(indented(lines))));
}

function codeTab(kernel) {
    const listings = part(`code-${kernel.number}`);
    if (!listings.length) return notice("There is no code of this kernel: none was generated, or it is a provider's or the simulator's.");
    return html("div", {class: "body"}, listings.map(({symbol, text}) => [html("h3", {class: "padded"}, symbol), codeView(text.split("\n"))]));
}

function kernelFacts(kernel) {
    const dimensions = profiling.profile?.dimensions ?? {};
    const isOpen = [kernel.operations, kernel.bytes].some(terms => terms.some(term => term.length > 1));
    return [countText(kernel.calls.length, "call"), kernel.device === "cuda" ? " on the GPU" : "", ", each of ",
            scaledText(evaluate(kernel.operations, dimensions), "FLOP"), " and ", scaledText(evaluate(kernel.bytes, dimensions), "B"), " moved",
            isOpen && (profiling.profile ? ", at the profile's dimensions" : ", at the dimensions' bounds")];
}

function kernelsView(state) {
    if (!summary.kernels.length) return notice("The build made no kernels.");
    const kernels = [...summary.kernels].sort((a, b) => timeOfKernel(b) - timeOfKernel(a));
    const kernel = kernelsByName.get(state.kernel) ?? kernels[0], schedules = part(`schedules-${kernel.number}`);
    const schedule = schedules.find(each => each.cpu === state.cpu) ?? schedules[0];
    const at = changes => address("kernels", {...state, kernel: kernel.name, ...changes});
    const tabs = [["source", "Source nodes"], ...schedule ? [["steps", "Steps"], ["loops", "Final loops"]] : [],
                  ["code", kernel.device === "cuda" ? "PTX" : "Assembly"]];
    const tab = tabs.some(([name]) => name === state.tab) ? state.tab : "source";
    const content = {
        source: () => sourceTab(kernel, state, at),
        steps: () => stepsTab(kernel, schedule, state, at),
        loops: () => html("div", {class: "body"}, codeView(indented(linesOf(schedule.texts, schedule.steps.length)))),
        code: () => codeTab(kernel),
    };
    return [
        html("aside", {"data-place": "kernels"}, kernelList(kernels, kernel, state.tab)),
        html("div", {class: "column"},
            html("div", {class: "head"}, html("h2", {}, kernel.name), html("p", {class: "quiet"}, kernelFacts(kernel)),
                html("div", {class: "toolbar"}, choices(tabs, tab, each => at({tab: each})),
                    schedules.length > 1 && (tab === "steps" || tab === "loops") &&
                        choices(schedules.map(({cpu}) => [cpu, cpu]), schedule.cpu, cpu => at({cpu, step: undefined})))),
            content[tab]()),
    ];
}
