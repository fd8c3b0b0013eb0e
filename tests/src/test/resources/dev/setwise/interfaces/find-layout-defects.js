// Returns a description of each layout defect of the current page.
() => {
  const defects = [];
  const select = (selector, root = document) => [...root.querySelectorAll(selector)];
  const getBox = element => element.getBoundingClientRect();
  const describe = element => `<${element.tagName}> ${element.textContent.trim().slice(0, 60)}`;
  const intersects = (a, b) =>
    a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1;
  const contains = (outer, inner) =>
    outer.left <= inner.left && inner.right <= outer.right && outer.top <= inner.top && inner.bottom <= outer.bottom;

  if (document.documentElement.scrollWidth > innerWidth) {
    defects.push(`the page is ${document.documentElement.scrollWidth} px wide`);
  }
  select('body *:not(.drawing *)')
    .filter(element => getBox(element).right > innerWidth + 0.5)
    .forEach(element => defects.push(`overflows: ${describe(element)}`));

  for (const svg of select('.drawing svg')) {
    const nodes = select('.node', svg);
    const obstacles = [...nodes, ...select('.edge text', svg)].map(element => ({element, box: getBox(element)}));
    if (svg.getScreenCTM().a < 0.79) {
      defects.push('the text of a drawing is too small');
    }
    obstacles.forEach(({element, box}, index) => {
      if (!contains(getBox(svg), box)) {
        defects.push(`is cut off: ${describe(element)}`);
      }
      if (obstacles.slice(index + 1).some(other => intersects(box, other.box))) {
        defects.push(`overlaps a node or label: ${describe(element)}`);
      }
    });
    for (const node of nodes) {
      select('text', node)
        .filter(text => !contains(getBox(node.querySelector('rect')), getBox(text)))
        .forEach(text => defects.push(`exceeds its node: ${describe(text)}`));
    }
    for (const edge of select('polyline', svg)) {
      const points = [...edge.points].map(point => point.matrixTransform(svg.getScreenCTM()));
      points.slice(1).forEach((end, index) => {
        const start = points[index];
        const segment = {
          left: Math.min(start.x, end.x) + 1, right: Math.max(start.x, end.x) - 1,
          top: Math.min(start.y, end.y) + 1, bottom: Math.max(start.y, end.y) - 1,
        };
        obstacles
          .filter(({box}) => intersects(segment, box))
          .forEach(({element}) => defects.push(`an edge crosses: ${describe(element)}`));
      });
    }
  }
  return defects;
}
