// Shows the view that the address names.
"use strict";

const views = new Map([["passes", passesView], ["graph", graphView], ["kernels", kernelsView], ["fusion", fusionView],
                       ["memory", memoryView], ["roofline", rooflineView], ["search", searchView]]);
const main = document.getElementById("main"), searchBox = document.getElementById("search");

/** How far each element with a `data-place` was scrolled, so that it can be made anew without a jump. */
const places = new Map();

function savePlaces() {
    for (const {dataset: {place, zoom = 1}, scrollLeft, scrollTop} of main.querySelectorAll("[data-place]"))
        places.set(place, [scrollLeft / zoom, scrollTop / zoom]);
}

function restorePlaces() {
    for (const element of main.querySelectorAll("[data-place]")) {
        const {place, zoom = 1} = element.dataset, middle = (element.scrollWidth - element.clientWidth) / 2;
        element.scrollTo(...places.get(place)?.map(each => each * zoom) ?? [middle, 0]);
        const chosen = element.querySelector(".chosen:not(.edge)");
        if (!chosen) continue;
        const inner = chosen.getBoundingClientRect(), outer = element.getBoundingClientRect();
        if (inner.top < outer.top || inner.bottom > outer.bottom || inner.right < outer.left || inner.left > outer.right)
            chosen.scrollIntoView({block: "center", inline: "center"});
    }
}

function render() {
    const [, name, query] = /^#?([^?]*)\??(.*)/s.exec(location.hash), view = views.has(name) ? name : "passes";
    const state = Object.fromEntries(new URLSearchParams(query));
    document.getElementById("views").replaceChildren(...[...views.keys()].filter(each => each !== "search").map(each =>
        html("a", {href: address(each), class: each === view && "chosen"}, each[0].toUpperCase() + each.slice(1))));
    if (view === "search") searchBox.value = state.q ?? "";
    savePlaces();
    main.replaceChildren(...[views.get(view)(state)].flat());
    restorePlaces();
}

/** Typing adds one entry to the history, and not one for each letter. */
function search() {
    const href = address("search", {q: searchBox.value});
    history[location.hash.startsWith("#search") ? "replaceState" : "pushState"](null, "", href);
    render();
}

function start() {
    document.title = `${summary.name} · mlnc`;
    document.getElementById("name").textContent = summary.name;
    document.getElementById("target").textContent = `${summary.triple}, ${summary.cpus.join(", ")}`;
    Object.assign(document.getElementById("failure"), {hidden: !summary.failure,
        textContent: `The build failed${summary.failedPass && " in " + summary.failedPass}. This is how far it came.\n${summary.failure}`});
    if (part("profile")) useProfile(part("profile"));
    searchBox.addEventListener("input", search);
    addEventListener("keydown", event => {
        if (event.target === searchBox ? event.key === "Enter" : event.key === "/") {
            event.preventDefault();
            if (event.key === "Enter") search();
            else searchBox.select();
            searchBox.focus();
        }
    });
    addEventListener("hashchange", render);
    render();
}

start();
