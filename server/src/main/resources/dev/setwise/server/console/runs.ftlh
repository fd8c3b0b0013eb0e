<#import "run-components.ftlh" as log>
<#assign isAnyRunning = runningStatements?has_content || clientStatements?has_content>
<#if isAnyRunning><h2>Running now</h2></#if>
<#if runningStatements?has_content>
  <@ui.table headings=["Statement", "Mapping", "Run", "Started (UTC)", "Time"] rows=runningStatements numeric=["Time"]; running>
    <@ui.cell><@log.statementTitle running.statement/></@>
    <@ui.cell>${running.mapping}</@>
    <@ui.cell><@log.runLink running.statement.runId/></@>
    <@ui.cell><@log.time running.statement.started/></@>
    <@ui.cell>${format.formatDuration(running.statement.millis)}</@>
  </@>
</#if>
<#if clientStatements?has_content>
  <@ui.table headings=["Client statement", "User", "Started (UTC)", "Time"] rows=clientStatements numeric=["Time"]; statement>
    <@ui.cell><code>${statement.sql?truncate_c(400, "...")}</code></@>
    <@ui.cell>${statement.userName}</@>
    <@ui.cell><@log.time statement.started/></@>
    <@ui.cell><@log.duration statement.millis/></@>
  </@>
</#if>
<#if isAnyRunning><h2>All runs</h2></#if>
<form action="/runs">
  <input type="hidden" name="context" value="${context}">
  <label>Mapping or directory <input name="mapping" value="${filterValues.mapping}"></label>
  <label>Status
    <select name="status">
      <option value="">any</option>
      <#list statuses as status><option<#if status == filterValues.status> selected</#if>>${status}</option></#list>
    </select>
  </label>
  <label>Since (UTC) <input type="date" name="since" value="${filterValues.since}"></label>
  <label>Until <input type="date" name="until" value="${filterValues.until}"></label>
  <button>Filter</button>
</form>
<#if filterError??>
  <p class="bad">${filterError}</p>
<#elseif runs?has_content>
  <@ui.table headings=["Run", "Status", "Started (UTC)", "Time"] + log.countHeadings rows=runs numeric=log.numericHeadings; run>
    <@ui.cell>
      <a href="${ui.buildUrl('/run', {'id': run.id})}">${run.id}. ${run.mapping}</a>
      <span class="soft"><@log.parameters run/></span>
      <#if run.error??><br><small>${run.error?truncate_c(160, "...")}</small></#if>
    </@>
    <@ui.cell><@log.runStatus run/></@>
    <@ui.cell><@log.time run.started/></@>
    <@ui.cell><@log.duration run.millis/></@>
    <@log.countCells run.counts/>
  </@>
<#elseif isFirstPage && filterValues?values?join("") == "">
  <p>Nothing has run in this context.</p>
<#else>
  <p>No run matches.</p>
</#if>
<nav aria-label="Paging">
  <#if !isFirstPage><a href="${ui.buildUrl('/runs', filterValues)}">Newest runs</a></#if>
  <#if hasNextPage!false><a rel="next" href="${ui.buildUrl('/runs', filterValues + {'before': runs?last.id})}">Older runs</a></#if>
</nav>
