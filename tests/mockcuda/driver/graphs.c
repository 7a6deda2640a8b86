// CUDA graphs, which XLA calls command buffers. A node can depend only on earlier ones, so a graph runs in the
// order in which it was built.
#include "mock.h"

typedef struct node {
  struct node *origin;  // in an executable graph, the node that this one was copied from
  mock_work **works;
  size_t count;
  struct node *next;
} node;

struct mock_graph {
  node *first, **end;
  size_t count;
};

CUgraph mock_new_graph(void) {
  CUgraph graph = calloc(1, sizeof *graph);
  graph->end = &graph->first;
  return graph;
}

static void append(node *n, mock_work *work) {
  n->works = realloc(n->works, (n->count + 1) * sizeof work);
  n->works[n->count++] = work;
}

static void share(node *to, const node *from) {
  for (size_t i = 0; i < from->count; i++) {
    from->works[i]->references++;
    append(to, from->works[i]);
  }
}

static void share_graph(node *to, CUgraph from) {
  for (node *n = from->first; n != NULL; n = n->next) share(to, n);
}

static void empty(node *n) {
  while (n->count > 0) mock_release_work(n->works[--n->count]);
}

void *mock_add_node(CUgraph graph, mock_work *work) {
  node *n = *graph->end = calloc(1, sizeof *n);
  graph->end = &n->next;
  graph->count++;
  if (work != NULL) append(n, work);
  return n;
}

CUresult cuGraphCreate(CUgraph *graph) {
  *graph = mock_new_graph();
  return MOCK_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
  for (node *n = graph->first, *next; n != NULL; n = next) {
    next = n->next;
    empty(n);
    free(n->works);
    free(n);
  }
  free(graph);
  return MOCK_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraph executable) { return cuGraphDestroy(executable); }

CUresult cuGraphGetNodes(CUgraph graph, node **nodes, size_t *count) {
  size_t i = 0;
  for (node *n = graph->first; nodes != NULL && n != NULL && i < *count; n = n->next) nodes[i++] = n;
  *count = nodes == NULL ? graph->count : i;
  return MOCK_SUCCESS;
}

CUresult cuGraphGetRootNodes(CUgraph graph, node **nodes, size_t *count) {
  if (nodes != NULL && graph->first != NULL) nodes[0] = graph->first;
  *count = graph->first != NULL;
  return MOCK_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraph *executable, CUgraph graph) {
  NEED_CONTEXT;
  *executable = mock_new_graph();
  for (node *n = graph->first; n != NULL; n = n->next) {
    node *copy = mock_add_node(*executable, NULL);
    copy->origin = n;
    share(copy, n);
  }
  return MOCK_SUCCESS;
}

CUresult cuGraphLaunch(CUgraph executable, CUstream stream) {
  NEED_CONTEXT;
  for (node *n = executable->first; n != NULL; n = n->next) {
    for (size_t i = 0; i < n->count; i++) {
      n->works[i]->references++;
      TRY(mock_enqueue_work(stream, n->works[i]));
    }
  }
  return MOCK_SUCCESS;
}

// Returns an executable graph's copy of a node, emptied for new work.
static node *reopen(CUgraph executable, node *origin) {
  node *n = executable->first;
  while (n->origin != origin) n = n->next;
  empty(n);
  return n;
}

static CUresult fill_node(node *n, mock_work *work) {
  if (work == NULL) return MOCK_INVALID_VALUE;
  append(n, work);
  return MOCK_SUCCESS;
}

CUresult cuGraphAddEmptyNode(node **added, CUgraph graph) {
  *added = mock_add_node(graph, NULL);
  return MOCK_SUCCESS;
}

CUresult cuGraphAddKernelNode_v2(node **added, CUgraph graph, node **after, size_t count, const void *p) {
  *added = mock_add_node(graph, mock_kernel_work(p));
  return MOCK_SUCCESS;
}

CUresult cuGraphExecKernelNodeSetParams_v2(CUgraph executable, node *origin, const void *p) {
  node *n = reopen(executable, origin);
  append(n, mock_kernel_work(p));
  return MOCK_SUCCESS;
}

SUCCEEDS(cuGraphKernelNodeSetAttribute)
SUCCEEDS(cuDeviceGraphMemTrim)

CUresult cuGraphAddChildGraphNode(node **added, CUgraph graph, node **after, size_t count, CUgraph child) {
  share_graph(*added = mock_add_node(graph, NULL), child);
  return MOCK_SUCCESS;
}

enum { KERNEL = 0, CHILD_GRAPH = 4 };

// What follows the type depends on it.
typedef struct {
  int type, reserved[3];
  void *details[];
} node_params;

CUresult cuGraphAddNode_v2(node **added, CUgraph graph, node **after, void *edges, size_t count, const node_params *p) {
  switch (p->type) {
    case KERNEL: return cuGraphAddKernelNode_v2(added, graph, after, count, p->details);
    case CHILD_GRAPH: return cuGraphAddChildGraphNode(added, graph, after, count, p->details[0]);
  }
  return MOCK_NOT_SUPPORTED;
}

CUresult cuGraphExecChildGraphNodeSetParams(CUgraph executable, node *origin, CUgraph child) {
  share_graph(reopen(executable, origin), child);
  return MOCK_SUCCESS;
}

CUresult cuGraphExecNodeSetParams(CUgraph executable, node *origin, const node_params *p) {
  switch (p->type) {
    case KERNEL: return cuGraphExecKernelNodeSetParams_v2(executable, origin, p->details);
    case CHILD_GRAPH: return cuGraphExecChildGraphNodeSetParams(executable, origin, p->details[0]);
  }
  return MOCK_NOT_SUPPORTED;
}

// XLA's copies in a graph have one dimension, and both ends on a device.
typedef struct {
  struct {
    size_t position[4];
    int memory_type;
    void *host;
    CUdeviceptr device;
    void *unused[2];
    size_t pitch, height;
  } from, to;
  size_t width;
} copy_params;

CUresult cuGraphAddMemcpyNode(node **added, CUgraph graph, node **after, size_t count, const copy_params *p) {
  return fill_node(*added = mock_add_node(graph, NULL), mock_device_copy(p->to.device, p->from.device, p->width));
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraph executable, node *origin, const copy_params *p) {
  return fill_node(reopen(executable, origin), mock_device_copy(p->to.device, p->from.device, p->width));
}

typedef struct {
  CUdeviceptr to;
  size_t pitch;
  uint32_t value, element_size;
  size_t width;
} fill_params;

CUresult cuGraphAddMemsetNode(node **added, CUgraph graph, node **after, size_t count, const fill_params *p) {
  return fill_node(*added = mock_add_node(graph, NULL), mock_fill(p->to, p->value, p->element_size, p->width));
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraph executable, node *origin, const fill_params *p) {
  return fill_node(reopen(executable, origin), mock_fill(p->to, p->value, p->element_size, p->width));
}
