<#import "run-components.ftlh" as log>
<#assign maxMillis = (runs?map(run -> run.millis) + [1])?max maxRowCount = (runs?map(run -> run.counts.read) + [1])?max>
<p class="soft">
  The latest ${format.formatCount(runs?size, "run")}, without dry runs.
  <a href="${ui.buildUrl('/runs', {'mapping': runs?first.mapping})}">All runs</a>
</p>
<@ui.table headings=["Run", "Status", "Started (UTC)", "Time", "Relative time"] + log.countHeadings + ["Relative rows read"]
    rows=runs numeric=log.numericHeadings; run>
  <@ui.cell><@log.runLink run.id/> <span class="soft"><@log.parameters run/></span></@>
  <@ui.cell><@log.runStatus run/></@>
  <@ui.cell><@log.time run.started/></@>
  <@ui.cell><@log.duration run.millis/></@>
  <@ui.cell><@ui.bar length=run.millis / maxMillis kind=log.getStatusKind(run.status)/></@>
  <@log.countCells run.counts/>
  <@ui.cell><#if run.counts.read != 0><@ui.bar length=run.counts.read / maxRowCount/></#if></@>
</@>
