<#--
  Draws a GraphBuilder.Graph. Each node links to "linkPrefix" followed by its id. The drawing shrinks
  to the available width while its text is legible, and below that scrolls inside its frame.
-->
<#macro graph graph description linkPrefix>
  <div class="drawing" tabindex="0">
    <svg role="group" aria-label="${description}" viewBox="0 0 ${graph.width} ${graph.height}"
         style="max-width:${graph.width}px;min-width:${0.8 * graph.width}px">
      <marker id="arrow" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="9" markerHeight="9" markerUnits="userSpaceOnUse" orient="auto">
        <path d="M0 0 8 4 0 8z"/>
      </marker>
      <#list graph.edges as edge>
        <g class="edge ${edge.cssClass}">
          <polyline points="${edge.points}" marker-end="url(#arrow)"/>
          <#if edge.label??><@text edge.label/></#if>
        </g>
      </#list>
      <#list graph.nodes as node>
        <a class="node ${node.cssClass}" href="${linkPrefix}${node.id?url}">
          <rect x="${node.label.x}" y="${node.label.y}" width="${node.label.width}" height="${node.label.height}" rx="6"/>
          <@text node.label/>
        </a>
      </#list>
    </svg>
  </div>
</#macro>

<#macro text label>
  <#local padding = (label.width - label.lines?map(line -> line.width)?max) / 2>
  <#local lineHeight = (label.height - 2 * padding) / label.lines?size>
  <#list label.lines as line>
    <text class="${line.cssClass}" x="${label.x + padding}" y="${label.y + padding + (line?index + 0.75) * lineHeight}" textLength="${line.width}" lengthAdjust="spacingAndGlyphs">${line.text}</text>
  </#list>
</#macro>
