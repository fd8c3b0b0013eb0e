<#-- Macros and functions that every template sees as "ui". -->

<#-- Returns the URL of a console page in the current context. It omits empty parameters. -->
<#function buildUrl path parameters={}>
  <#local pairs = []>
  <#list {"context": context} + parameters as name, value>
    <#if value?has_content><#local pairs += ["${name}=" + value?string?url]></#if>
  </#list>
  <#return path + "?" + pairs?join("&")>
</#function>

<#--
  A table with one row for each of "rows", whose cells are <@ui.cell> elements. The columns named
  in "numeric" are right-aligned. On a narrow screen each row becomes a block of labelled values.
-->
<#macro table headings rows numeric=[]>
  <table>
    <thead><tr><#list headings as heading><th<#if numeric?seq_contains(heading)> class="number"</#if>>${heading}</th></#list></tr></thead>
    <tbody>
    <#list rows as row>
      <#assign tableHeadings = headings numericHeadings = numeric cellIndex = 0>
      <tr><#nested row></tr>
    </#list>
    </tbody>
  </table>
</#macro>

<#macro cell>
  <#local heading = tableHeadings[cellIndex]>
  <#assign cellIndex += 1>
  <#local content><#nested></#local>
  <#local length = content?markup_string?trim?length>
  <td data-label="${heading}"<#if numericHeadings?seq_contains(heading)> class="number"<#elseif length lte 16> class="nowrap"</#if>><#if length gt 0>${content}</#if></td><#t>
</#macro>

<#-- A status label. "kind" is good, warn, bad, active or neutral. -->
<#macro badge kind="neutral"><span class="badge ${kind}"><#nested></span></#macro>

<#-- A horizontal bar from "start" to "start" + "length", both fractions of the available width. -->
<#macro bar length start=0 kind="active">
  <span class="track"><span class="bar ${kind}" style="margin-left:${100 * start}%;width:${100 * length}%"></span></span><#t>
</#macro>
