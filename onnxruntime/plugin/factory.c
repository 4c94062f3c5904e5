/* The plugin's two entry points, and the factory that they hand out. */
#include "plugin/onnx_runtime.h"

#include <stdio.h>

const OrtApi *ort;

void check_ort(OrtStatus *status)
{
    if (!status)
        return;
    char message[1024];
    snprintf(message, sizeof message, "%s", ort->GetErrorMessage(status));
    ort->ReleaseStatus(status);
    fail("%s", message);
}

/* ORT_EP_FAIL would make the Python package run the model again without us, and hide the cause. */
OrtStatus *status_of(void (*work)(void *), void *argument)
{
    if (attempt(work, argument))
        return NULL;
    char message[2100];
    snprintf(message, sizeof message, PROVIDER_NAME ": %s", failure_message());
    return ort->CreateStatus(ORT_FAIL, message);
}

static const char *name(const OrtEpFactory *factory)
{
    return PROVIDER_NAME;
}

static const char *version(const OrtEpFactory *factory)
{
    return clgemm_version();
}

static uint32_t vendor_id(const OrtEpFactory *factory)
{
    return 0;
}

/* ONNX Runtime knows no OpenCL devices, and our inputs and outputs are in the host's memory. So we
 * stand beside its CPU, and an option chooses the device. */
static OrtStatus *list_devices(OrtEpFactory *factory, const OrtHardwareDevice *const *devices,
                               size_t count, OrtEpDevice **ours, size_t most, size_t *our_count)
{
    *our_count = 0;
    for (size_t i = 0; most && i < count; i++)
        if (ort->HardwareDevice_Type(devices[i]) == OrtHardwareDeviceType_CPU) {
            *our_count = 1;
            return ort->GetEpApi()->CreateEpDevice(factory, devices[i], NULL, NULL, ours);
        }
    return NULL;
}

static OrtStatus *create(OrtEpFactory *factory, const OrtHardwareDevice *const *devices,
                         const OrtKeyValuePairs *const *metadata, size_t count,
                         const OrtSessionOptions *options, const OrtLogger *logger, OrtEp **out)
{
    return create_provider(out, options);
}

static void release(OrtEpFactory *factory, OrtEp *provider)
{
    release_provider(provider);
}

static OrtStatus *no_allocator(OrtEpFactory *factory, const OrtMemoryInfo *memory,
                               const OrtKeyValuePairs *options, OrtAllocator **out)
{
    *out = NULL;
    return NULL;
}

static OrtStatus *no_transfer(OrtEpFactory *factory, OrtDataTransferImpl **out)
{
    *out = NULL;
    return NULL;
}

static bool has_streams(const OrtEpFactory *factory)
{
    return false;
}

static OrtEpFactory the_factory = {
    .ort_version_supported = INTERFACE_VERSION,
    .GetName = name,
    .GetVendor = name,
    .GetVendorId = vendor_id,
    .GetVersion = version,
    .GetSupportedDevices = list_devices,
    .CreateEp = create,
    .ReleaseEp = release,
    .CreateAllocator = no_allocator,
    .CreateDataTransfer = no_transfer,
    .IsStreamAware = has_streams,
};

OrtStatus *CreateEpFactories(const char *registered_as, const OrtApiBase *base,
                             const OrtLogger *logger, OrtEpFactory **factories, size_t most,
                             size_t *count);
OrtStatus *ReleaseEpFactory(OrtEpFactory *factory);

OrtStatus *CreateEpFactories(const char *registered_as, const OrtApiBase *base,
                             const OrtLogger *logger, OrtEpFactory **factories, size_t most,
                             size_t *count)
{
    ort = base->GetApi(INTERFACE_VERSION);
    if (!ort)
        return base->GetApi(1)->CreateStatus(ORT_FAIL,
                                             PROVIDER_NAME " needs ONNX Runtime 1.24 or later");
    *count = most > 0;
    if (most)
        factories[0] = &the_factory;
    return NULL;
}

OrtStatus *ReleaseEpFactory(OrtEpFactory *factory)
{
    return NULL;
}
