// A library to preload: looking up the name of an address never returns.
#include <arpa/inet.h>
#include <netdb.h>
#include <unistd.h>

int getnameinfo(const struct sockaddr *address, socklen_t size, char *host, socklen_t host_size,
                char *service, socklen_t service_size, int flags) {
    if (!(flags & NI_NUMERICHOST))
        for (;;)
            pause();
    if (address->sa_family != AF_INET)
        return EAI_FAMILY;
    const struct in_addr *number = &((const struct sockaddr_in *)address)->sin_addr;
    return inet_ntop(AF_INET, number, host, host_size) ? 0 : EAI_SYSTEM;
}
