<#import "run-components.ftlh" as log>
<#import "/html/plans.ftlh" as plans>
<dl>
  <dt>Run</dt><dd><a href="${ui.buildUrl('/run', {'id': run.id})}">${run.id}. ${run.mapping}</a></dd>
  <dt>Position</dt><dd>${statement.formatPosition()}</dd>
  <dt>Status</dt><dd><@log.statusBadge statement.assertion!statement.status/></dd>
  <dt>Time</dt><dd><@log.duration statement.millis/></dd>
  <dt>Rows</dt><dd>${statement.counts.toString()}</dd>
</dl>
<#if diagram??>
  <@plans.plan diagram "step"/>
<#elseif planText??>
  <pre>${planText}</pre>
</#if>
