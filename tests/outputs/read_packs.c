/* For each pack named, prints a line: the CRC-32 of each shader's code, then how the reading ended. */
#include <stdio.h>

#include "spvbuild_pack.h"

static spvbuild_pack_status list(spvbuild_pack *pack) {
    spvbuild_pack_status status = SPVBUILD_PACK_OK;
    size_t i;
    for (i = 0; i < pack->shaders.count && status == SPVBUILD_PACK_OK; i++) {
        const spvbuild_shader *shader = &pack->shaders.items[i];
        uint32_t *code = (uint32_t *)malloc(shader->code_size ? shader->code_size : 1);
        if (!spvbuild_find(&pack->shaders, shader->path)) abort();
        spvbuild_find_variant(&pack->shaders, shader->source, shader->entry, &shader->defines, 1);
        if (shader->code_size &&
            spvbuild_pack_read(pack, shader, code, shader->code_size - 1) != SPVBUILD_PACK_BAD_ARGUMENT)
            abort();
        status = spvbuild_pack_read(pack, shader, code, shader->code_size);
        if (status == SPVBUILD_PACK_OK)
            printf("%u ", (unsigned)spvbuild_crc_(pack, (const unsigned char *)code, shader->code_size));
        free(code);
    }
    return status;
}

int main(int count, char **paths) {
    int i;
    for (i = 1; i < count; i++) {
        FILE *file = fopen(paths[i], "rb");
        spvbuild_pack pack;
        spvbuild_pack_status status;
        size_t size;
        void *data;
        if (!file) return 1;
        fseek(file, 0, SEEK_END);
        size = (size_t)ftell(file);
        rewind(file);
        data = malloc(size); /* no slack, so that the sanitizer sees a read past the end */
        if (fread(data, 1, size, file) != size) return 1;
        fclose(file);
        status = spvbuild_pack_open(&pack, data, size);
        if (status == SPVBUILD_PACK_OK) status = list(&pack);
        printf("|%s\n", spvbuild_pack_message(status));
        spvbuild_pack_close(&pack);
        free(data);
    }
    return 0;
}
