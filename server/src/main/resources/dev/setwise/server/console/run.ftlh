<#import "run-components.ftlh" as log>
<#assign run = details.run maxWarnings = 100>
<dl>
  <dt>${run.isProject()?then("Directory", "Mapping")}</dt>
  <dd>${run.mapping}<#if !run.dryRun> (<a href="${ui.buildUrl('/runs/mapping', {'name': run.mapping})}">recent runs</a>)</#if></dd>
  <#if run.parameters.formatAssignments()?has_content><dt>Parameters</dt><dd><@log.parameters run/></dd></#if>
  <dt>Started (UTC)</dt><dd><@log.time run.started/></dd>
  <dt>Time</dt><dd><@log.duration run.millis/></dd>
  <#if !run.isProject()><dt>Rows</dt><dd>${run.counts.toString()}</dd></#if>
  <#if details.attempts?last.projectRunId??><dt>Part of run</dt><dd><@log.runLink details.attempts?last.projectRunId/></dd></#if>
  <#if details.resumedRunId??><dt>Resumes run</dt><dd><@log.runLink details.resumedRunId/></dd></#if>
  <#if details.resumingRunId??><dt>Resumed by run</dt><dd><@log.runLink details.resumingRunId/></dd></#if>
  <#if run.error?? && !details.attempts?last.error?? && !details.warnings?has_content><dt>Reason</dt><dd>${run.error}</dd></#if>
</dl>
<#list details.attempts as attempt>
  <#if details.attempts?size gt 1 || attempt.error?? || attempt.lastStatement??>
    <h2>Attempt ${attempt.number} <@log.statusBadge attempt.status/>
      <small><@log.time attempt.started/>, ${format.formatDuration(attempt.millis)}</small></h2>
    <#if attempt.lastStatement??><p>${attempt.lastStatement.formatOutcome()}</p></#if>
    <#if attempt.error??><pre class="bad">error: ${attempt.error}</pre></#if>
  </#if>
</#list>
<#if details.resumeCommand??>
  <h2>To resume</h2>
  <pre>${details.resumeCommand}</pre>
</#if>
<#list details.rejects as rejects>
  <h2>${rejects.formatHeadline()}</h2>
  <@ui.table headings=["Check", "Reason", "Rows"] rows=rejects.checks numeric=["Rows"]; check>
    <@ui.cell>${check.check}</@>
    <@ui.cell>${check.reason}</@>
    <@ui.cell>${format.formatWithSeparators(check.rowCount)}</@>
  </@>
  <#if rejects.query??><pre>${rejects.query}</pre></#if>
</#list>
<#list details.warnings[0..*maxWarnings]>
  <h2>Warnings</h2>
  <#items as warning><p class="warn">${warning}</p></#items>
  <#if details.warnings?size gt maxWarnings>
    <p><code>setwise log ${run.id}</code> shows all ${format.formatWithSeparators(details.warnings?size)}.</p>
  </#if>
</#list>
<#if timeline?has_content>
  <h2>Mappings</h2>
  <div class="timeline">
  <@ui.table headings=["Run", "Status", "Timeline", "Time", "Read", "Changed", "Rejected", "Assertions"] rows=timeline
      numeric=["Time", "Read", "Changed", "Rejected"]; entry>
    <#assign mappingRun = entry.mapping.run attempt = entry.mapping.attempt>
    <#-- The counts are those of the whole run, so an earlier attempt has none. -->
    <#assign hasCounts = attempt.status == mappingRun.status>
    <@ui.cell>
      <a href="${ui.buildUrl('/run', {'id': mappingRun.id})}">${mappingRun.id}. ${mappingRun.mapping}</a>
      <#if attempt.number gt 1><small>attempt ${attempt.number}</small></#if>
      <#if hasCounts && attempt.status != "succeeded" && mappingRun.error??><br><small>${mappingRun.error?truncate_c(160, "...")}</small></#if>
    </@>
    <@ui.cell><@log.statusBadge attempt.status/></@>
    <@ui.cell><#if attempt.status != "skipped"><@ui.bar length=entry.length start=entry.start kind=log.getStatusKind(attempt.status)/></#if></@>
    <@ui.cell><#if attempt.status != "skipped">${format.formatDuration(attempt.millis)}</#if></@>
    <#list [mappingRun.counts.read, mappingRun.counts.getChangedCount(), mappingRun.counts.rejected] as count>
      <@ui.cell><#if hasCounts && count != 0>${format.formatWithSeparators(count)}</#if></@>
    </#list>
    <@ui.cell>
      <#list entry.mapping.assertions as assertion>
        <span class="assertion ${log.getStatusKind(assertion.outcome)}">${assertion.name} ${assertion.outcome}</span>
      </#list>
    </@>
  </@>
  </div>
</#if>
<#if statements?has_content>
  <h2>Statements</h2>
  <@ui.table headings=["Statement", "Status", "Started (UTC)", "Time"] + log.countHeadings rows=statements numeric=log.numericHeadings; statement>
    <@ui.cell><@log.statementTitle statement/><#if details.attempts?size gt 1> <small>(attempt ${statement.attempt})</small></#if></@>
    <@ui.cell><@log.statusBadge statement.assertion!statement.status/></@>
    <@ui.cell><@log.time statement.started/></@>
    <@ui.cell><@log.duration statement.millis/></@>
    <@log.countCells statement.counts/>
  </@>
</#if>
<nav aria-label="Paging">
  <#if !isFirstPage><a href="${ui.buildUrl('/run', {'id': run.id})}">First statements</a></#if>
  <#if hasNextPage><a rel="next" href="${ui.buildUrl('/run', {'id': run.id, 'after': statements?last.id})}">Later statements</a></#if>
</nav>
