#ifndef VKML_BASE_VERSION_H
#define VKML_BASE_VERSION_H

#define VKML_VERSION "0.1.0"

#endif
