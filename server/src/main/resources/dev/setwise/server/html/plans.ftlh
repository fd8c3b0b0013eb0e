<#import "graphs.ftlh" as graphs>

<#-- Shows a PlanDiagram. The anchors of its steps start with "anchorPrefix". -->
<#macro plan diagram anchorPrefix>
  <#if diagram.graph??>
    <@graphs.graph diagram.graph "The plan, from its sources to its result" "#" + anchorPrefix/>
  <#else>
    <p class="soft">The plan has too many steps to draw.</p>
  </#if>
  <#if diagram.transfers?has_content>
    <h3>Transfers</h3>
    <div class="transfers">
    <#local isMeasured = diagram.transfers?filter(transfer -> transfer.source.node.actual??)?has_content>
    <@ui.table headings=["Transfer", "Step", "Rows"] + isMeasured?then(["Size", "Time"], []) rows=diagram.transfers numeric=["Rows", "Size", "Time"]; transfer>
      <#local node = transfer.source.node>
      <@ui.cell>${transfer.source.site()} → ${transfer.target.site()}</@>
      <@ui.cell><a href="#${anchorPrefix}${transfer.source.number}">${transfer.source.number}. ${node.title}</a></@>
      <@ui.cell>
        <#if node.actual??>${format.formatWithSeparators(node.actual.rows)}
        <#else><span class="estimate">estimated ${format.formatWithSeparators(node.rows?round)}</span></#if>
      </@>
      <#if isMeasured>
        <@ui.cell><#if node.actual?? && node.actual.bytes gt 0>${format.formatBytes(node.actual.bytes)}</#if></@>
        <@ui.cell><#if node.actual??>${format.formatDuration(node.actual.millis)}</#if></@>
      </#if>
    </@>
    </div>
  </#if>
  <h3>Steps</h3>
  <#list diagram.steps as step>
    <#local node = step.node>
    <section id="${anchorPrefix}${step.number}">
      <h4>${step.number}. ${node.title}<#if step.site()?has_content> <small>at ${step.site()}</small></#if></h4>
      <p>
        <#if node.actual??>
          <span class="actual">${format.formatCount(node.actual.rows, "row")} in ${format.formatDuration(node.actual.millis)}</span>
        </#if>
        <#if node.hasEstimate()>
          <span class="estimate">estimated ${format.formatCount(node.rows, "row")}<#if node.millis gt 0> in ${format.formatDuration(node.millis)}</#if></span>
        </#if>
      </p>
      <#list node.notes as note><p class="soft">${note}</p></#list>
      <#if node.strategy??><@strategies node/></#if>
      <#if node.sql??><pre>${node.sql}</pre></#if>
    </section>
  </#list>
</#macro>

<#macro strategies node>
  <#local alternatives = [{"strategy": node.strategy, "millis": node.millis}] + node.rejected?sort_by("millis")>
  <#local maxMillis = (alternatives?map(alternative -> alternative.millis) + [0.001])?max>
  <@ui.table headings=["Strategy", "Decision", "Estimated time", ""] rows=alternatives numeric=["Estimated time"]; alternative>
    <#local isRejected = alternative.transferredRows??>
    <@ui.cell><#if isRejected>${alternative.strategy}<#else><b>${alternative.strategy}</b></#if></@>
    <@ui.cell><#if isRejected>rejected: would transfer about ${format.formatCount(alternative.transferredRows, "row")}<#else>chosen</#if></@>
    <@ui.cell>${format.formatDuration(alternative.millis)}</@>
    <@ui.cell><@ui.bar length=alternative.millis / maxMillis kind=isRejected?then("neutral", "active")/></@>
  </@>
</#macro>
