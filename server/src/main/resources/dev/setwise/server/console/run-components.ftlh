<#-- Macros and constants that the run pages share. -->

<#assign countHeadings = ["Read", "Inserted", "Updated", "Deleted", "Rejected"]>
<#assign numericHeadings = ["Time"] + countHeadings>

<#-- Returns the badge kind for the status of a run, an attempt, a statement or an assertion. -->
<#function getStatusKind status>
  <#return {
    "succeeded": "good", "committed": "good", "done": "good", "passed": "good",
    "failed": "bad", "partial": "bad", "killed": "bad",
    "retried": "warn", "warned": "warn", "pending": "warn",
    "running": "active"
  }[status]!"neutral">
</#function>

<#macro statusBadge status><@ui.badge getStatusKind(status)>${status}</@></#macro>

<#macro runStatus run><@statusBadge run.status/><#if run.dryRun> <@ui.badge>dry run</@></#if></#macro>

<#macro runLink id><a href="${ui.buildUrl('/run', {'id': id})}">${id}</a></#macro>

<#macro time instant><span class="nowrap">${instant.toString()[0..<19]?replace("T", " ")}</span></#macro>

<#-- What is skipped or killed may have no measured duration. -->
<#macro duration millis><#if millis gt 0>${format.formatDuration(millis)}</#if></#macro>

<#macro parameters run><#list run.parameters.formatAssignments() as assignment><code>${assignment}</code><#sep> </#list></#macro>

<#-- The cells under "countHeadings". A zero is omitted, so that the other counts stand out. -->
<#macro countCells counts>
  <#list [counts.read, counts.inserted, counts.updated, counts.deleted, counts.rejected] as count>
    <@ui.cell><#if count != 0><span<#if count?is_last> class="warn"</#if>>${format.formatWithSeparators(count)}</span></#if></@>
  </#list>
</#macro>

<#-- The title of a statement, which links to its plan, and its file, line and iteration. -->
<#macro statementTitle statement>
  <#if statement.hasPlan><a href="${ui.buildUrl('/runs/statement', {'id': statement.id})}">${statement.title}</a><#else>${statement.title}</#if>
  <br><small>${statement.formatPosition()}</small>
</#macro>
