/* A session's provider: its options, the nodes that it takes, and their compilation. */
#include "partition/partition.h"
#include "plugin/onnx_runtime.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct provider {
    OrtEp interface;
    struct device device;
    OrtSessionOptions *session_options;
};

struct offer {
    const struct provider *provider;
    const OrtGraph *source;
    OrtEpGraphSupportInfo *answer;
    struct graph graph;
};

static void explain(const struct graph *graph, int subgraphs)
{
    int ours = 0;
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        ours += node->op != NULL;
        if (!node->op && !node->provider)
            fprintf(stderr, PROVIDER_NAME ": leaves %s \"%s\" to the CPU provider: %s\n",
                    node->type, node->name, node->refusal);
    }
    fprintf(stderr, PROVIDER_NAME ": takes %d of %d nodes, in %d subgraph%s\n", ours,
            graph->node_count, subgraphs, subgraphs == 1 ? "" : "s");
}

static void take_subgraphs(void *argument)
{
    struct offer *offer = argument;
    struct graph *graph = &offer->graph;
    const OrtNode **nodes = read_graph(graph, offer->source);
    const OrtNode **taken = NEW(&graph->pool, const OrtNode *, graph->node_count);
    const OrtNodeFusionOptions options = {
        .ort_version_supported = INTERFACE_VERSION,
        .drop_constant_initializers = !replaces_constants(offer->provider->session_options, graph)};
    claim_nodes(graph);
    int last_stage = partition(graph), subgraphs = 0;
    for (int stage = 0; stage <= last_stage; stage++) {
        size_t count = 0;
        for (int i = 0; i < graph->node_count; i++)
            if (graph->nodes[i].op && graph->nodes[i].stage == stage)
                taken[count++] = nodes[i];
        subgraphs += count > 0;
        if (count)
            ORT(GetEpApi()->EpGraphSupportInfo_AddNodesToFuse, offer->answer, taken, count,
                &options);
    }
    if (offer->provider->device.options.is_verbose)
        explain(graph, subgraphs);
}

static OrtStatus *get_capability(OrtEp *self, const OrtGraph *source, OrtEpGraphSupportInfo *answer)
{
    struct offer offer = {.provider = (struct provider *)self, .source = source, .answer = answer};
    OrtStatus *status = status_of(take_subgraphs, &offer);
    release_graph(&offer.graph);
    return status;
}

struct compilation {
    struct provider *provider;
    const OrtGraph *source;
    const OrtNode *fused;
    OrtNodeComputeInfo **out;
};

static void compile_subgraph(void *argument)
{
    const struct compilation *compilation = argument;
    create_fused_node(compilation->out, &compilation->provider->device, compilation->source,
                      compilation->fused);
}

static void release_nodes(OrtEp *self, OrtNodeComputeInfo **nodes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        release_fused_node(nodes[i]);
        nodes[i] = NULL;
    }
}

static OrtStatus *compile(OrtEp *self, const OrtGraph **sources, const OrtNode **fused,
                          size_t count, OrtNodeComputeInfo **out, OrtNode **context_nodes)
{
    for (size_t i = 0; i < count; i++) {
        struct compilation compilation = {(struct provider *)self, sources[i], fused[i], &out[i]};
        out[i] = NULL;
        OrtStatus *status = status_of(compile_subgraph, &compilation);
        if (status) {
            release_nodes(self, out, i + 1);
            return status;
        }
    }
    return NULL;
}

static const char *name(const OrtEp *self)
{
    return PROVIDER_NAME;
}

/* Returns the index of the value among the choices. */
static int choose(const char *key, const char *value, const char *choices)
{
    size_t length = strlen(value);
    const char *at = choices;
    for (int index = 0; *at; index++, at += strcspn(at, ","), at += strspn(at, ", "))
        if (strcspn(at, ",") == length && strncasecmp(at, value, length) == 0)
            return index;
    fail("the option %s is \"%s\"; it must be one of %s", key, value, choices);
}

static void set_option(struct options *options, const char *key, const char *value)
{
    static const clgemm_math maths[] = {CLGEMM_MATH_PLAIN, CLGEMM_MATH_TF32, CLGEMM_MATH_SPLIT,
                                        CLGEMM_MATH_ROUNDED, CLGEMM_MATH_WINOGRAD};
    if (strcmp(key, "device") == 0)
        check_library(clgemm_device_find(&options->device, *value ? value : NULL));
    else if (strcmp(key, "verbose") == 0)
        options->is_verbose = choose(key, value, "0, 1, false, true") % 2;
    else if (strcmp(key, "math") == 0)
        options->math = maths[choose(key, value, "plain, tf32, split, rounded, winograd")];
    else
        fail("there is no option \"%s\"; there are device, math and verbose", key);
}

struct creation {
    const OrtSessionOptions *session_options;
    OrtKeyValuePairs *settings;
    struct provider *provider;
};

static void create(void *argument)
{
    static const char prefix[] = "ep." PROVIDER_NAME ".";
    struct creation *creation = argument;
    struct options options = {0};
    const char *const *keys, *const *values;
    size_t count;
    ORT(GetSessionOptionsConfigEntries, creation->session_options, &creation->settings);
    ort->GetKeyValuePairs(creation->settings, &keys, &values, &count);
    for (size_t i = 0; i < count; i++)
        if (strncmp(keys[i], prefix, strlen(prefix)) == 0)
            set_option(&options, keys[i] + strlen(prefix), values[i]);
    creation->provider = NEW(NULL, struct provider, 1);
    creation->provider->interface = (OrtEp){.ort_version_supported = INTERFACE_VERSION,
                                            .GetName = name,
                                            .GetCapability = get_capability,
                                            .Compile = compile,
                                            .ReleaseNodeComputeInfos = release_nodes};
    open_device(&creation->provider->device, options);
    ORT(CloneSessionOptions, creation->session_options, &creation->provider->session_options);
}

OrtStatus *create_provider(OrtEp **out, const OrtSessionOptions *options)
{
    struct creation creation = {.session_options = options};
    OrtStatus *status = status_of(create, &creation);
    ort->ReleaseKeyValuePairs(creation.settings);
    if (status)
        release_provider((OrtEp *)creation.provider);
    else
        *out = &creation.provider->interface;
    return status;
}

void release_provider(OrtEp *interface)
{
    struct provider *provider = (struct provider *)interface;
    if (!provider)
        return;
    ort->ReleaseSessionOptions(provider->session_options);
    close_device(&provider->device);
    free(provider);
}
