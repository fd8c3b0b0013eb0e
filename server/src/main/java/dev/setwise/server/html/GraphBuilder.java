package dev.setwise.server.html;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.eclipse.elk.alg.layered.options.LayeredOptions;
import org.eclipse.elk.alg.layered.options.NodePlacementStrategy;
import org.eclipse.elk.core.RecursiveGraphLayoutEngine;
import org.eclipse.elk.core.options.Direction;
import org.eclipse.elk.core.util.ElkUtil;
import org.eclipse.elk.core.util.NullElkProgressMonitor;
import org.eclipse.elk.graph.ElkEdge;
import org.eclipse.elk.graph.ElkNode;
import org.eclipse.elk.graph.ElkShape;
import org.eclipse.elk.graph.util.ElkGraphUtil;
import org.jspecify.annotations.Nullable;

/** Lays out a directed graph with ELK's layered algorithm, for the macro in {@code graphs.ftlh}. */
public final class GraphBuilder {
  /** The largest number of nodes plus edges to lay out, because the time grows superlinearly. */
  private static final int MAX_ELEMENT_COUNT = 1000;

  /** The width that a desktop browser shows without scrolling, at the smallest legible scale. */
  private static final int MAX_PREFERRED_WIDTH = 1500;

  private static final int NODE_PADDING = 9;

  /** A graph with the coordinates of its elements, in pixels. */
  public record Graph(double width, double height, List<Node> nodes, List<Edge> edges) {}

  /** A node, which links to its {@code id}. */
  public record Node(String id, String cssClass, Label label) {}

  /** An edge along the SVG {@code points}. */
  public record Edge(String cssClass, String points, @Nullable Label label) {}

  /** A rectangle with lines of text. */
  public record Label(double x, double y, double width, double height, List<TextLine> lines) {}

  private record Element<T>(T shape, String cssClass, List<TextLine> lines) {}

  private final Direction preferredDirection;
  private final ElkNode root = ElkGraphUtil.createGraph();
  private final Map<String, Element<ElkNode>> nodesById = new LinkedHashMap<>();
  private final List<Element<ElkEdge>> edges = new ArrayList<>();

  /** Creates a graph that runs in {@code direction}, unless it is then too wide. */
  public GraphBuilder(Direction direction) {
    this.preferredDirection = direction;
    root.setProperty(LayeredOptions.SPACING_EDGE_NODE_BETWEEN_LAYERS, 16.0);
    root.setProperty(LayeredOptions.SPACING_EDGE_LABEL, 8.0);
  }

  public void addNode(String id, String cssClass, List<TextLine> lines) {
    ElkNode node = ElkGraphUtil.createNode(root);
    setSize(node, lines, NODE_PADDING);
    nodesById.put(id, new Element<>(node, cssClass, lines));
  }

  /** Adds an edge between two added nodes. It has no label if {@code lines} is empty. */
  public void addEdge(String sourceId, String targetId, String cssClass, List<TextLine> lines) {
    ElkEdge edge = ElkGraphUtil.createSimpleEdge(getNode(sourceId), getNode(targetId));
    if (!lines.isEmpty()) {
      // ELK ignores a label without text.
      setSize(ElkGraphUtil.createLabel(lines.getFirst().text(), edge), lines, 0);
    }
    edges.add(new Element<>(edge, cssClass, lines));
  }

  private ElkNode getNode(String id) {
    return Objects.requireNonNull(nodesById.get(id), id).shape();
  }

  private static void setSize(ElkShape shape, List<TextLine> lines, int padding) {
    shape.setDimensions(
        lines.stream().mapToDouble(TextLine::getWidth).max().orElse(0) + 2 * padding,
        lines.size() * TextLine.HEIGHT + 2 * padding);
  }

  /** Returns the graph, or null if it has more than {@link #MAX_ELEMENT_COUNT} elements. */
  public @Nullable Graph layOutGraph() {
    if (nodesById.size() + edges.size() > MAX_ELEMENT_COUNT) {
      return null;
    }
    // Network simplex is the most compact placement, but takes seconds for a large graph.
    root.setProperty(
        LayeredOptions.NODE_PLACEMENT_STRATEGY,
        edges.size() <= 100
            ? NodePlacementStrategy.NETWORK_SIMPLEX
            : NodePlacementStrategy.BRANDES_KOEPF);
    Graph graph = layOutGraph(preferredDirection);
    if (graph.width <= MAX_PREFERRED_WIDTH) {
      return graph;
    }
    Graph rotatedGraph =
        layOutGraph(preferredDirection.isVertical() ? Direction.RIGHT : Direction.DOWN);
    return rotatedGraph.width < graph.width ? rotatedGraph : graph;
  }

  private Graph layOutGraph(Direction direction) {
    root.setDimensions(0, 0);
    root.setProperty(LayeredOptions.DIRECTION, direction);
    root.setProperty(
        LayeredOptions.SPACING_NODE_NODE_BETWEEN_LAYERS, direction.isVertical() ? 20.0 : 36.0);
    new RecursiveGraphLayoutEngine().layout(root, new NullElkProgressMonitor());
    List<Node> nodes = new ArrayList<>();
    nodesById.forEach((id, node) ->
        nodes.add(new Node(id, node.cssClass(), toLabel(node.shape(), node.lines()))));
    return new Graph(
        root.getWidth(),
        root.getHeight(),
        nodes,
        edges.stream().map(GraphBuilder::toEdge).toList());
  }

  private static Edge toEdge(Element<ElkEdge> edge) {
    String points =
        ElkUtil.createVectorChain(edge.shape().getSections().getFirst()).stream()
            .map(point -> Math.round(point.x) + "," + Math.round(point.y))
            .collect(Collectors.joining(" "));
    return new Edge(
        edge.cssClass(),
        points,
        edge.lines().isEmpty() ? null : toLabel(edge.shape().getLabels().getFirst(), edge.lines()));
  }

  private static Label toLabel(ElkShape shape, List<TextLine> lines) {
    return new Label(shape.getX(), shape.getY(), shape.getWidth(), shape.getHeight(), lines);
  }
}
